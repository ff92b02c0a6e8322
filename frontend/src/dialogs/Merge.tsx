// Asking before work lands. A review's open findings come first.
import { useSignal } from "@preact/signals";
import { Checkbox } from "../parts/Controls";
import { Callout, Lines, OnceLoaded } from "../parts/States";
import { useLoaded } from "../state/hooks";
import type { Card, Report, Verb, Work } from "../state/types";
import { t } from "../words";
import { type Close, Dialog, showDialog } from "./Dialog";

type Way = { squash: boolean };
type Props = { card: Card; verb: Verb; squashes: boolean; close: Close<Way> };

export const askToMerge = (card: Card, verb: Verb, squashes = false) =>
  showDialog<Way>((close) => {
    const props = { card, verb, squashes, close };
    return card.work?.open_findings ? (
      <MergeDespite work={card.work} {...props} />
    ) : (
      <Merge {...props} />
    );
  });

/** It cannot be agreed to until the findings are there to read. */
function MergeDespite({ work, ...props }: Props & { work: Work }) {
  const report = useLoaded<Report>(`tasks/${work.id}`, work.id);
  return (
    <Merge {...props} disabled={!report.value}>
      <Callout tone="warn" title={t("merge.findings", { count: work.open_findings })}>
        <OnceLoaded of={report}>{(loaded) => <Lines lines={loaded.open_findings} />}</OnceLoaded>
      </Callout>
    </Merge>
  );
}

type MergeProps = Props & { disabled?: boolean; children?: preact.ComponentChildren };

function Merge({ card, verb, squashes, close, disabled, children: warning }: MergeProps) {
  const [squash, action] = [useSignal(squashes), t(`do.${verb}`)];
  const isIssue = verb === "issue_done";
  return (
    <Dialog
      title={t("merge.title", { title: isIssue ? `#${card.issue?.number}` : `${card.work?.task}` })}
      close={close}
      action={{
        label: warning ? t("anyway", { action }) : action,
        run: () => close({ squash: squash.value }),
        disabled,
      }}
    >
      {warning}
      <p>{t(isIssue ? "merge.issue" : "merge.task")}</p>
      {isIssue && !card.issue?.pr && <p>{t("merge.opens")}</p>}
      <Checkbox of={squash} label={t("merge.squash")} />
    </Dialog>
  );
}
