// Cleaning up after a pull request that was merged on the forge's own pages.
import { Button } from "../parts/Controls";
import { give, isBusy } from "../state/orders";
import type { Card } from "../state/types";
import { isLive } from "../state/work";
import { t } from "../words";

/** Its pull request is merged, and its issue is still open or its worktree is still here. */
export function awaitsFinish({ issue, work, column, handover }: Card) {
  if (!issue?.pr_merged || handover || (work && isLive(work.state))) return false;
  return column !== "done" || (work?.task_state === "active" && work.has_worktree);
}

export const Finish = ({ card }: { card: Card }) =>
  awaitsFinish(card) && (
    <Button
      class="primary"
      disabled={isBusy(card)}
      onClick={() => give({ verb: "issue_done", issue: card.issue?.number })}
    >
      {t("merge.finish")}
    </Button>
  );
