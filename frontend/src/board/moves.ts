// What moving a card does. A card goes where its work goes, so it moves once the server says so.
import { handOver } from "../dialogs/HandOver";
import { askToMerge } from "../dialogs/Merge";
import { startWork } from "../dialogs/NewWork";
import { askToFollow, askToPublish, askWhereToMerge } from "../dialogs/PullRequest";
import { askPushOrMerge } from "../dialogs/Pushed";
import { askToConfirm } from "../dialogs/Questions";
import { askToRetry } from "../dialogs/Retry";
import { declineOffer, takeOver } from "../dialogs/TakeOver";
import { give, isBusy, notify } from "../state/orders";
import { pathOf } from "../state/place";
import type { Changes } from "../state/remedies";
import { ownProblem } from "../state/server";
import { subjectOfCard } from "../state/subjects";
import type { Card, Column, Verb, Work } from "../state/types";
import { handOverFailed, hasOpenPull, isDeleted, isHandedOver, isLive } from "../state/work";
import { reviewerOf } from "../task/Reviewer";
import { t } from "../words";
import { awaitsFinish, finishing } from "./Finish";

const MAY_REVIEW: Verb[] = ["review", "issue_review", "fix"];

export function verbFor(card: Card, to: Column): Verb | null {
  const isAway = isHandedOver(card) && (card.handover?.state !== "taken" || !card.issue);
  if (to === card.column || isAway) return null;
  if (card.issue) return forIssue(card, to);
  return card.work && forTask(card.work, to);
}

function forIssue({ column, work }: Card, to: Column): Verb | null {
  if (to === "todo") return "issue_reset";
  if (column === "done" || (work && isLive(work.state))) return null;
  if (to === "in-progress") return work && column === "review" ? forTask(work, to) : "issue_start";
  if (to === "review") return column === "todo" && !work ? null : "issue_review";
  return "issue_done";
}

function forTask(work: Work, to: Column): Verb | null {
  if (work.task_state === "closed") return to === "in-progress" ? "reopen" : null;
  if (isLive(work.state)) return to === "todo" ? "stop" : null;
  if (to === "in-progress") return work.open_findings ? "fix" : "continue";
  // An issue's work goes in by its pull request, on its own repository's board.
  if (to === "done" && !work.issue) return work.has_worktree ? "land" : "close";
  return to === "review" ? "review" : null;
}

export async function move(card: Card, to: Column) {
  const verb = verbFor(card, to);
  if (!verb) {
    const message = t("move.refused", { column: t(`column.${to}`) });
    notify({ about: subjectOfCard(card), problem: ownProblem("move", message) });
  } else if (verb === "continue" && card.work?.state === "done") {
    location.hash = pathOf(card); // The agent would have nothing to go on without a message.
  } else {
    await act(card, verb);
  }
}

/** Opens the verb's own dialog if it has one, and otherwise gives the order. */
export function begin(card: Card, verb: Verb, given: Changes = {}) {
  if (verb === "take") return takeOver(card);
  if (verb === "decline") return declineOffer(card);
  if (verb === "send" && card.work) {
    return handOver(card.work, handOverFailed(card) ? card.handover?.to : null);
  }
  if (verb === "issue_start" && !card.work) return startWork(card.issue?.number);
  return act(card, verb, given);
}

export async function act(card: Card, verb: Verb, given: Changes = {}): Promise<unknown> {
  if (isBusy(card, verb)) return;
  if (verb === "land" && awaitsFinish(card)) return give(finishing(card));
  if (verb === "land" && card.work && card.pull && hasOpenPull(card)) {
    const where = await askWhereToMerge(card.work, card.pull.number);
    if (where !== "here") return where && act(card, "pr_follow", { merge: true });
  }
  const how = await agreed(card, verb, given);
  const about = verb.startsWith("issue_") ? { issue: card.issue?.number } : { task: card.work?.id };
  if (how) await give({ verb, ...about, ...given, ...how });
}

/** What the person adds to the order, or nothing if they are against it. */
async function agreed(card: Card, verb: Verb, given: Changes) {
  const { issue, work } = card;
  const title = { title: `#${issue?.number}` };
  if (verb === "issue_done" && !(issue?.pr || issue?.branch || work?.has_worktree)) {
    return (await askToConfirm(t("close.title", title), t("close.hint"), t("close.yes"))) && {};
  }
  if (verb === "retry" && work) return askToRetry(work);
  if (verb === "pr_open" && work) return askToPublish(work, hasOpenPull(card), given);
  if (verb === "pr_follow" && work) return askToFollow(work, given);
  if (verb === "undo" && work) {
    const question = t("undo.title", { title: work.task, base: work.landed_on ?? "" });
    return (await askToConfirm(question, t("undo.hint"), t("do.undo"))) && {};
  }
  const isShared = card.column === "done" || (work?.task_state !== "active" && issue?.assignees[0]);
  if (verb === "issue_reset" && isShared) {
    return (await askToConfirm(t("reset.title", title), t("reset.hint"), t(`do.${verb}`))) && {};
  }
  if (work && MAY_REVIEW.includes(verb)) {
    return { agent: given.agent ?? (reviewerOf(work).value || undefined) };
  }
  if (verb === "restore" && work && isDeleted(work)) {
    return (await askToConfirm(t("restore.title"), t("restore.hint"), t(`do.${verb}`))) && {};
  }
  if (verb === "land" && work?.pushed_to && !hasOpenPull(card)) {
    const way = await askPushOrMerge(work, work.pushed_to);
    if (way !== "merge") return way && { push: true };
  }
  return verb === "land" || verb === "issue_done" ? askToMerge(card, verb, given.squash) : {};
}
