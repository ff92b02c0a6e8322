// What the page concludes from a task's state.
import { type Card, type CardPull, LIVE_STATES, type State, type Work } from "./types";

export const isLive = (state: State) => (LIVE_STATES as readonly State[]).includes(state);

/** True if the task is this machine's to work on, and no run is under way. */
export const isAtRest = (work: Work) => work.task_state === "active" && !isLive(work.state);

export const isHeld = (work: Work) => work.task_state === "active" && work.holds > 0;

/** True if this machine's task was not delivered, or was declined. */
export const handOverFailed = ({ work, handover }: Card) =>
  !!work &&
  work.task_state !== "closed" &&
  (handover?.state === "not_delivered" || handover?.state === "declined");

/** True if a hand-over stands. A failed one that was undone leaves the task here. */
export const isHandedOver = ({ work, handover }: Card) =>
  !!handover && !(handover.state === "not_delivered" && work?.task_state === "active");

/** True if its worktree's folder is gone, and Onward did not remove it. */
export const isDeleted = (work: Work) => work.can_restore && work.has_worktree;

export const needsCheck = (work: Work) =>
  isAtRest(work) && work.verdict === "stale" && !work.can_restore;

export const isMerged = (pull: CardPull) => pull.is_merged || !!pull.news?.is_merged;

/** True if the card's pull request is open, or has not been read yet. */
export const hasOpenPull = ({ pull }: Card) =>
  !!pull && !isMerged(pull) && pull.news?.is_open !== false;

export const isFollowed = (work: Work) => work.follow?.state === "following";

/** True if the task has a branch that it could push now. */
export const canPublish = (work: Work) => isAtRest(work) && work.has_worktree && !work.can_restore;
