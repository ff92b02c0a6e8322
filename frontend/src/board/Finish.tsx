// Cleaning up after a pull request that was merged on the forge's own pages.
import { Button } from "../parts/Controls";
import { give, isBusy } from "../state/orders";
import type { Card, Order } from "../state/types";
import { canPublish, isLive, isMerged } from "../state/work";
import { t } from "../words";

/** Its pull request is merged, and its issue is still open or its worktree is still here. */
export function awaitsFinish({ issue, work, column, handover, pull }: Card) {
  if (!issue) return !!(pull && work && isMerged(pull) && work.is_pushed && canPublish(work));
  if (!issue.pr_merged || handover || (work && isLive(work.state))) return false;
  return column !== "done" || (work?.task_state === "active" && work.has_worktree);
}

/** With nothing new to push, `pr_open` only cleans up after a merged pull request. */
export const finishing = ({ issue, work }: Card): Order =>
  issue ? { verb: "issue_done", issue: issue.number } : { verb: "pr_open", task: work?.id };

export const Finish = ({ card }: { card: Card }) =>
  awaitsFinish(card) && (
    <Button class="primary" disabled={isBusy(card)} onClick={() => give(finishing(card))}>
      {t("merge.finish")}
    </Button>
  );
