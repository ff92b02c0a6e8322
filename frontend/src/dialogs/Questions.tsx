// What a person must agree to, or supply, before an order can go on.
import { signal } from "@preact/signals";
import { bound } from "../parts/Controls";
import type { Verb } from "../state/types";
import { t, visible } from "../words";
import { Dialog, showDialog } from "./Dialog";

type Consent = "untrusted_commands" | "secret_in_source" | "unconfirmed_keys" | "unapproved_text";

export const askConsent = async (kind: Consent, text: string) =>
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

/** Asks whether to go on with work that the server has refused as not done. */
export const askAnyway = (verb: Verb, refusal: string) =>
  askToConfirm(t("anyway.title"), visible(refusal), t("anyway", { action: t(`do.${verb}`) }));

export const askToConfirm = (title: string, text: string, label: string) =>
  showDialog<true>((close) => (
    <Dialog title={title} close={close} action={{ label, run: () => close(true) }}>
      <p>{text}</p>
    </Dialog>
  ));
