// What a person must agree to, or supply, before an order can go on.
import { signal } from "@preact/signals";
import { bound, Checkbox } from "../parts/Controls";
import type { Card } from "../state/types";
import { t, visible } from "../words";
import { Dialog, showDialog } from "./Dialog";

export const askConsent = async (kind: "untrusted_commands" | "secret_in_source", text: string) =>
  (await showDialog<true>((close) => (
    <Dialog
      title={t(`consent.${kind}`)}
      close={close}
      action={{ label: t("consent.yes"), run: () => close(true) }}
    >
      <pre>{visible(text).replaceAll("\r", "\\r")}</pre>
    </Dialog>
  ))) ?? false;

export function askPassphrase(text: string) {
  const typed = signal("");
  return showDialog<string>((close) => (
    <Dialog
      title={t("passphrase")}
      close={close}
      action={{ label: t("passphrase.yes"), run: () => close(typed.value) }}
    >
      <label>
        {text}
        <input type="password" autocomplete="off" required onInput={bound(typed).onInput} />
      </label>
    </Dialog>
  ));
}

export function askToMerge(card: Card) {
  const squash = signal(false);
  return showDialog<{ squash: boolean }>((close) => (
    <Dialog
      title={t("merge.title", { title: card.issue ? `#${card.issue.number}` : card.key.slice(5) })}
      close={close}
      action={{
        label: t(card.issue ? "do.issue_done" : "do.land"),
        run: () => close({ squash: squash.value }),
      }}
    >
      <p>{t(card.issue ? "merge.issue" : "merge.task")}</p>
      <Checkbox of={squash} label={t("merge.squash")} />
    </Dialog>
  ));
}

export const askToConfirm = (title: string, text: string, label: string) =>
  showDialog<true>((close) => (
    <Dialog title={title} close={close} action={{ label, run: () => close(true) }}>
      <p>{text}</p>
    </Dialog>
  ));
