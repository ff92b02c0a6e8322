// How the states of a plan and of its tasks look.
import {
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleX,
  GitMerge,
  LoaderCircle,
  type LucideIcon,
  SkipForward,
  SquareCheck,
  TriangleAlert,
} from "lucide-preact";
import type { PlanReport, PlanState, PlanTaskReport, PlanTaskState } from "../state/types";
import { number, t } from "../words";

const TASK_STATES: Record<PlanTaskState, [LucideIcon, string]> = {
  ticked: [SquareCheck, ""],
  landed: [GitMerge, "good"],
  skipped: [SkipForward, ""],
  needs_you: [TriangleAlert, "warn"],
  running: [LoaderCircle, "info live"],
  waiting: [CircleDashed, ""],
};

const PLAN_STATES: Record<PlanState, [LucideIcon, string]> = {
  not_started: [CircleDashed, ""],
  running: [LoaderCircle, "info live"],
  needs_you: [TriangleAlert, "warn"],
  paused: [CirclePause, "warn"],
  stopped: [CirclePause, ""],
  lost: [CircleX, "bad"],
  done: [CircleCheck, "good"],
  landed: [GitMerge, "info"],
};

/** True if the tasks after it need not wait for it. */
export const isSettled = ({ state }: PlanTaskReport) =>
  ["ticked", "landed", "skipped"].includes(state);

/** Returns the tasks in each state that has any. */
export const byState = (tasks: PlanTaskReport[]) =>
  (Object.keys(TASK_STATES) as PlanTaskState[])
    .map((state) => [state, tasks.filter((each) => each.state === state)] as const)
    .filter(([, some]) => some.length > 0);

const Label = ({ look: [Icon, look], text }: { look: [LucideIcon, string]; text: string }) => (
  <span class={`state ${look}`}>
    <Icon />
    {text}
  </span>
);

export const TaskState = ({ state }: { state: PlanTaskState }) => (
  <Label look={TASK_STATES[state]} text={t(`plan.task.${state}`)} />
);

export const StateOfPlan = ({ plan: { state } }: { plan: PlanReport }) => (
  <Label look={PLAN_STATES[state]} text={t(`plan.state.${state}`)} />
);

export const progressOf = ({ tasks }: PlanReport) =>
  t("plan.progress", { done: number(tasks.filter(isSettled).length), all: number(tasks.length) });

/** A bar with a part for each state. The figures are always beside it as text. */
export const Meter = ({ tasks }: { tasks: PlanTaskReport[] }) => (
  <div class="meter" aria-hidden="true">
    {byState(tasks).map(([state, some]) => (
      <i key={state} data-state={state} style={{ flexGrow: some.length }} />
    ))}
  </div>
);
