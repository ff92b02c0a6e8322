import { type Signal, useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { Button, bound } from "../parts/Controls";
import { changeLine, Part } from "../parts/Part";
import { Callout, OrderState } from "../parts/States";
import { setting } from "../state/board";
import { useOrder } from "../state/hooks";
import { notify } from "../state/orders";
import type { Changes } from "../state/remedies";
import type { SendReport, Work } from "../state/types";
import { isLive } from "../state/work";
import { kilobytes, t } from "../words";
import { Dialog, showDialog } from "./Dialog";

type Recipient = Changes & { to: string };

/** `to` is who an earlier hand-over failed to reach. */
export const handOver = (work: Work, to?: string | null) =>
  showDialog((close) => <HandOver {...{ work, to, close }} />);

type Props = { work: Work; to?: string | null; close: () => void };

/** Nothing can be sent until the person has been shown what that recipient would get. */
function HandOver({ work, to, close }: Props) {
  const people = setting.value?.people ?? [];
  const only = people.length > 1 ? null : (people[0] ?? "");
  const chosen = useSignal(to ? (people.find((person) => person === to) ?? "") : only);
  const outdated = useSignal<SendReport | null>(null);
  const seen = useSignal<{ recipient: Recipient; parcel: SendReport } | null>(null);
  const wanted = useRef<Recipient | null>(null);
  const [preview, sending] = [useOrder<SendReport>(), useOrder<SendReport>()];

  async function look(recipient: Recipient | null, replaced: SendReport | null = null) {
    outdated.value = replaced;
    seen.value = null;
    wanted.current = recipient;
    if (!recipient) return;
    const parcel = await preview.submit({ verb: "preview", task: work.id, ...recipient });
    if (parcel && wanted.current === recipient) seen.value = { recipient, parcel };
  }

  const lookAgain = (changes: Changes) => look(wanted.current && { ...wanted.current, ...changes });
  // A remedy that changes the order changes what is sent, so that is shown first.
  const sendAgain = (changes: Changes) =>
    Object.keys(changes).length ? lookAgain(changes) : send();

  async function send() {
    if (!seen.value) return;
    const { recipient, parcel } = seen.value;
    const previewed = parcel.fingerprint || undefined;
    if (await sending.submit({ verb: "send", task: work.id, previewed, ...recipient })) {
      notify({ verb: "send", order: { verb: "send", task: work.id }, problem: null });
      close();
    }
  }

  useEffect(() => void look(chosen.value ? { to: chosen.value } : null), [chosen.value]);

  const hasChanged = sending.failed?.problem.kind === "changed_since";
  useEffect(() => {
    if (hasChanged && seen.value) void look(seen.value.recipient, seen.value.parcel);
  }, [sending.failed]);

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
        {chosen.value === "" && (
          <Stranger first={to && !people.includes(to) ? to : ""} look={look} />
        )}
      </fieldset>
      {chosen.value === null && <p class="muted">{t("send.choose")}</p>}
      {outdated.value && <Changed before={outdated.value} now={seen.value?.parcel} />}
      <OrderState of={preview} again={lookAgain} />
      {seen.value && <Contents parcel={seen.value.parcel} />}
      {seen.value && isLive(work.state) && <Callout tone="warn" title={t("send.stops")} />}
      {!hasChanged && <OrderState of={sending} again={sendAgain} />}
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

function Stranger({ first, look }: { first: string; look: (who: Recipient | null) => void }) {
  const [login, key] = [useSignal(first), useSignal("")];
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

/** Says that the preview is a new one, and names the files that the last one did not have. */
function Changed({ before, now }: { before: SendReport; now?: SendReport }) {
  const known = new Set(filesIn(before));
  const added = now ? filesIn(now).filter((line) => !known.has(line)) : [];
  return (
    <Callout tone="warn" title={t("send.changed")} isAlert>
      <Part title={t("send.new")} lines={added} />
    </Callout>
  );
}

const filesIn = ({ changes, documents }: SendReport) => [
  ...changes.map(changeLine),
  ...documents.map((name) => t("send.document", { path: `\`${name}\`` })),
];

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
      <Part title={t("send.what")} lines={[summary, ...filesIn(parcel)]} />
      <Part title={t("send.redacted")} lines={redacted[0] ? redacted : [t("send.redacted.none")]} />
      <Part title={t("send.stays")} lines={parcel.left_behind.map((each) => each.message)} />
      <Part title={t("send.warnings")} lines={parcel.warnings.map((each) => each.message)} />
    </div>
  );
}
