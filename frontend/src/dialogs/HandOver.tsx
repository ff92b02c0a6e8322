import { type Signal, useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { Button, bound } from "../parts/Controls";
import { Callout, Lines, OrderState } from "../parts/States";
import { setting } from "../state/board";
import { useOrder } from "../state/hooks";
import { notify } from "../state/orders";
import type { Changes } from "../state/remedies";
import type { SendReport, Work } from "../state/types";
import { isLive } from "../state/work";
import { kilobytes, t } from "../words";
import { Dialog, showDialog } from "./Dialog";

type Recipient = Changes & { to: string };

const LISTED = 30;

export const handOver = (work: Work) => showDialog((close) => <HandOver {...{ work, close }} />);

/** Nothing can be sent until the person has been shown what that recipient would get. */
function HandOver({ work, close }: { work: Work; close: () => void }) {
  const people = setting.value?.people ?? [];
  const chosen = useSignal(people.length > 1 ? null : (people[0] ?? ""));
  const seen = useSignal<{ recipient: Recipient; parcel: SendReport } | null>(null);
  const wanted = useRef<Recipient | null>(null);
  const [preview, sending] = [useOrder<SendReport>(), useOrder<SendReport>()];

  async function look(recipient: Recipient | null) {
    seen.value = null;
    wanted.current = recipient;
    if (!recipient) return;
    const parcel = await preview.submit({ verb: "preview", task: work.id, ...recipient });
    if (parcel && wanted.current === recipient) seen.value = { recipient, parcel };
  }

  const lookAgain = (changes: Changes) => look(wanted.current && { ...wanted.current, ...changes });

  async function send() {
    const recipient = seen.value?.recipient;
    if (recipient && (await sending.submit({ verb: "send", task: work.id, ...recipient }))) {
      notify({ verb: "send", order: { verb: "send", task: work.id }, problem: null });
      close();
    }
  }

  useEffect(() => void look(chosen.value ? { to: chosen.value } : null), [chosen.value]);

  return (
    <Dialog
      title={t("send.title", { title: work.task })}
      close={close}
      isPending={sending.isPending}
      action={{ label: t("do.send"), run: send, disabled: !seen.value }}
    >
      <fieldset disabled={sending.isPending}>
        <legend>{t("send.to")}</legend>
        <People people={people} chosen={chosen} />
        {chosen.value === "" && <Stranger look={look} />}
      </fieldset>
      {chosen.value === null && <p class="muted">{t("send.choose")}</p>}
      <OrderState of={preview} again={lookAgain} />
      {seen.value && <Contents parcel={seen.value.parcel} />}
      {seen.value && isLive(work.state) && <Callout tone="warn" title={t("send.stops")} />}
      <OrderState of={sending} again={(it) => (Object.keys(it).length ? lookAgain(it) : send())} />
    </Dialog>
  );
}

const People = ({ people, chosen }: { people: string[]; chosen: Signal<string | null> }) => (
  <div class="people">
    {[...people, ""].map((person) => (
      <label key={person}>
        <input
          type="radio"
          name="to"
          checked={chosen.value === person}
          onChange={() => {
            chosen.value = person;
          }}
        />
        {person || t("send.other")}
      </label>
    ))}
  </div>
);

function Stranger({ look }: { look: (who: Recipient | null) => void }) {
  const [login, key] = [useSignal(""), useSignal("")];
  const recipient = { to: login.value.trim(), key: key.value.trim() || undefined };
  useEffect(() => void look(null), [recipient.to, recipient.key]);
  return (
    <>
      <label>
        {t("send.login")}
        <input {...bound(login)} />
      </label>
      <label>
        {t("send.key")}
        <input class="mono" placeholder="ssh-ed25519 AAAA…" {...bound(key)} />
      </label>
      <Button disabled={!recipient.to} onClick={() => look(recipient)}>
        {t("do.preview")}
      </Button>
    </>
  );
}

function Contents({ parcel }: { parcel: SendReport }) {
  const summary = t("send.summary", {
    commits: parcel.commits,
    files: parcel.changes.length,
    sessions: parcel.sessions.length,
    size: kilobytes(Math.ceil(parcel.bytes / 1000)),
  });
  const redacted = parcel.redacted.map((each) => `\`${each.placeholder}\` × ${each.occurrences}`);
  return (
    <div class="contents">
      <Part title={t("send.what")} lines={[summary, ...parcel.changes.map(pathOf)]} />
      <Part title={t("send.redacted")} lines={redacted[0] ? redacted : [t("send.redacted.none")]} />
      <Part title={t("send.stays")} lines={parcel.left_behind.map((each) => each.message)} />
      <Part title={t("send.warnings")} lines={parcel.warnings.map((each) => each.message)} />
    </div>
  );
}

const pathOf = ({ path }: { path: string }) => `\`${path}\``;

function Part({ title, lines }: { title: string; lines: string[] }) {
  if (!lines.length) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <Lines lines={lines.slice(0, LISTED)} />
      {lines.length > LISTED && (
        <details>
          <summary>{t("showAll", { count: lines.length })}</summary>
          <Lines lines={lines.slice(LISTED)} />
        </details>
      )}
    </section>
  );
}
