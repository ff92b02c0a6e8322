import {
  ArrowRightLeft,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CirclePause,
  CircleX,
  FilePenLine,
  GitMerge,
  LoaderCircle,
  Lock,
  type LucideIcon,
  Server,
  ShieldAlert,
  ShieldCheck,
  ShieldQuestion,
  TriangleAlert,
} from "lucide-preact";
import type { GuardedWork, Handover, Judgement, State, Work } from "../state/types";
import { isDeleted, isFollowed, isHeld, isLive } from "../state/work";
import { t, visible } from "../words";
import { CopiedIcon } from "./CopiedIcon";
import type { Tone } from "./States";

const STATES: Record<State, [LucideIcon, string]> = {
  working: [LoaderCircle, "info live"],
  in_tool: [LoaderCircle, "info live"],
  checking: [LoaderCircle, "info live"],
  quiet: [CirclePause, "warn"],
  limited: [CirclePause, "warn"],
  stuck: [TriangleAlert, "bad"],
  idle: [CircleDashed, ""],
  stopped: [CirclePause, ""],
  done: [CircleCheck, ""],
  needs_input: [CircleHelp, "warn"],
  blocked: [TriangleAlert, "warn"],
  unfinished: [TriangleAlert, "warn"],
  rejected: [CircleX, "bad"],
  failed: [CircleX, "bad"],
  lost: [CircleX, "bad"],
};

export const VERDICTS: Record<Judgement, [LucideIcon, Tone]> = {
  verified: [ShieldCheck, "good"],
  unverified: [ShieldQuestion, "warn"],
  stale: [ShieldAlert, "bad"],
  contradicted: [ShieldAlert, "bad"],
};

export function StateLabel({ state, text }: { state: State; text?: string }) {
  const [icon, look] = STATES[state];
  return (
    <span class={`state ${look}`}>
      <CopiedIcon of={icon} />
      {text ?? t(`state.${state}`)}
    </span>
  );
}

/** Shows what has become of the work, such as a landing, or else the state of its last run. */
export function WorkState({ work }: { work: Work }) {
  if (work.landed_on) {
    return (
      <span class="state info">
        <GitMerge />
        {t("state.landed", { base: work.landed_on })}
      </span>
    );
  }
  if (work.task_state === "closed") return <StateLabel state="done" text={t("state.closed")} />;
  if (isDeleted(work)) return <StateLabel state="blocked" text={t("state.deleted")} />;
  if (isFollowed(work) && work.state === "checking" && !work.doing) {
    return <StateLabel state="checking" text={t("pull.following")} />;
  }
  if (work.is_review_stopped && work.state === "done") {
    return <StateLabel state="stopped" text={t("state.reviewStopped")} />;
  }
  if (work.is_review_failed && ["done", "idle"].includes(work.state)) {
    return <StateLabel state="failed" text={t("state.reviewFailed")} />;
  }
  if (work.is_reviewing && ["done", "idle"].includes(work.state) && work.findings !== null) {
    return <StateLabel state="done" text={t("state.reviewed", { count: work.findings })} />;
  }
  // No agent runs in the task that lands a plan, so it stays `idle`.
  if (work.is_pushed && work.state === "idle") {
    return <StateLabel state="done" text={t("task.pushed")} />;
  }
  if (work.remote && !work.remote.host && isLive(work.state)) {
    return <StateLabel state="idle" text={t("state.queued")} />;
  }
  const isReading = work.is_reviewing && ["working", "in_tool"].includes(work.state);
  return <StateLabel state={work.state} text={isReading ? t("state.reviewing") : undefined} />;
}

export function VerdictBadge({ verdict }: { verdict: Judgement }) {
  const [icon, tone] = VERDICTS[verdict];
  return (
    <span class={`badge ${tone}`}>
      <CopiedIcon of={icon} />
      {t(`verdict.${verdict}`)}
    </span>
  );
}

/** Names the worker of the fleet that has the task's latest run, or had it. */
export const HostBadge = ({ work: { remote } }: { work: Work }) =>
  remote?.host ? (
    <span class="badge info host">
      <Server />
      {t("task.host", { host: visible(remote.host) })}
    </span>
  ) : null;

export const HoldsBadge = ({ work }: { work: Work }) =>
  isHeld(work) && <HoldsCount count={work.holds} />;

export const HoldsCount = ({ count }: { count: number }) => (
  <span class="badge warn">
    <Lock />
    {t("holds.count", { count })}
  </span>
);

export const RewrittenBadge = ({
  work: { tests_rewritten: count },
}: {
  work: Work | GuardedWork;
}) =>
  count > 0 && (
    <span class="badge info">
      <FilePenLine />
      {t(count === 1 ? "tests.rewritten.one" : "tests.rewritten", { count })}
    </span>
  );

/** The sender's verdict. It is never green or red, since this machine has not judged the work. */
export const SendersBadge = ({ sender, verdict }: { sender: string; verdict: Judgement }) => (
  <span class="badge info">{sendersVerdict(sender, verdict)}</span>
);

export const sendersVerdict = (sender: string, verdict: Judgement) =>
  t("verdict.senders", { sender: visible(sender), verdict: t(`verdict.${verdict}`) });

export const HandoverBadge = ({ handover: { state, sender, to } }: { handover: Handover }) => (
  <span class={`badge ${state === "declined" || state === "not_delivered" ? "bad" : "info"}`}>
    <ArrowRightLeft />
    {t(`handover.${state}`, { sender: sender ?? "?", to: to ?? "?" })}
  </span>
);
