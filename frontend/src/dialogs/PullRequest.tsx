// Asking before a pull request is opened, followed or merged.
import { useSignal } from "@preact/signals";
import { Button, Checkbox } from "../parts/Controls";
import { Callout } from "../parts/States";
import type { Changes } from "../state/remedies";
import type { Work } from "../state/types";
import { t } from "../words";
import { type Close, Dialog, showDialog } from "./Dialog";

export function askToPublish(stored: Work, isOpen: boolean, given: Changes) {
  const work = given.checks?.length ? { ...stored, has_checks: true } : stored;
  return showDialog<Changes>((close) => <Publish work={work} isOpen={isOpen} close={close} />);
}

type PublishProps = { work: Work; isOpen: boolean; close: Close<Changes> };

function Publish({ work, isOpen, close }: PublishProps) {
  const [draft, label] = [useSignal(false), t(isOpen ? "pull.update" : "pull.open")];
  return (
    <Dialog
      title={label}
      close={close}
      action={{ label, run: () => close({ draft: draft.value }) }}
    >
      <Findings work={work} />
      <p>{t(work.has_checks ? "pull.open.hint" : "pull.open.unchecked")}</p>
      {!isOpen && <Checkbox of={draft} label={t("pull.open.draft")} />}
    </Dialog>
  );
}

export const askToFollow = (work: Work, given: Changes) =>
  showDialog<Changes>((close) => <Follow work={work} given={given} close={close} />);

function Follow({ work, given, close }: { work: Work; given: Changes; close: Close<Changes> }) {
  const [merge, squash] = [useSignal(!!given.merge), useSignal(!!given.squash)];
  const run = () => close({ merge: merge.value, squash: merge.value && squash.value });
  const label = t(merge.value ? "pull.follow.andMerge" : "pull.follow");
  return (
    <Dialog title={t("do.pr_follow")} close={close} action={{ label, run }}>
      <Findings work={work} />
      <p>{t("pull.follow.hint")}</p>
      <Checkbox of={merge} label={t("pull.follow.merge")} />
      {merge.value && <Checkbox of={squash} label={t("merge.squash")} />}
    </Dialog>
  );
}

/** Asks where to merge a task whose pull request is open. */
export const askWhereToMerge = (work: Work, number: number) =>
  showDialog<"forge" | "here">((close) => (
    <Dialog
      title={t("pull.where.title", { title: work.task, number })}
      close={close}
      action={{ label: t("pull.where.forge"), run: () => close("forge") }}
      extra={<Button onClick={() => close("here")}>{t("pushed.merge")}</Button>}
    >
      <p>{t("pull.where.hint")}</p>
    </Dialog>
  ));

const Findings = ({ work: { open_findings: count } }: { work: Work }) =>
  count > 0 && <Callout tone="warn" title={t("merge.findings", { count })} />;
