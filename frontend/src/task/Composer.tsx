// Answering, steering or continuing a task, with the same agent or the other.
import { useSignal } from "@preact/signals";
import {
  AgentOptions,
  Button,
  bound,
  PermissionOptions,
  submitOnCtrlEnter,
} from "../parts/Controls";
import { Callout, OrderState } from "../parts/States";
import { draft } from "../state/drafts";
import { useOrder } from "../state/hooks";
import type { Changes } from "../state/remedies";
import { AGENTS, type AgentName, type Permissions, type Report, type Work } from "../state/types";
import { isLive } from "../state/work";
import { t, visible } from "../words";

const LABELS = {
  continue: "do.continue",
  answer: "task.answer",
  queue: "task.queue",
  afterReview: "task.queue",
  afterRemoteRun: "task.queue",
  resumeReview: "task.resumeReview",
} as const;

export function Composer({ work, report }: { work: Work; report?: Report }) {
  const [message, order] = [draft(`task.${work.id}`), useOrder()];
  const { text } = message;
  const [chosen, permissions] = [useSignal<AgentName | "">(""), useSignal<Permissions | "">("")];
  const prompt = text.value.trim() ? text.value : undefined;
  const kind = kindOf(work, report, prompt);
  const usual = report && kind !== "resumeReview" ? recipient(work, report) : work.agent;
  const isRunning = isLive(work.state);
  const agent = !isRunning && chosen.value && chosen.value !== usual ? chosen.value : undefined;
  const label = t(LABELS[kind]);
  const hint = t(`task.${kind}.hint`, { agent: AGENTS[report ? recipient(work, report) : usual] });

  async function send(changes?: Changes) {
    const choices = { agent, permissions: (!isRunning && permissions.value) || undefined };
    const wanted = { task: work.id, prompt, ...choices, ...changes };
    if (await order.submit({ verb: "continue", ...wanted }, message)) {
      chosen.value = permissions.value = "";
    }
  }

  function submit(event: Event) {
    event.preventDefault();
    void send();
  }

  return (
    <form class="composer" onSubmit={submit} onKeyDown={submitOnCtrlEnter}>
      {work.question && (
        <Callout tone="warn" title={t("task.asks")} isAlert>
          {visible(report?.question ?? work.question)}
        </Callout>
      )}
      <OrderState of={order} again={send} />
      <div class="box">
        <textarea
          rows={1}
          aria-label={hint}
          placeholder={hint}
          required={isRunning || work.state === "needs_input"}
          {...bound(text)}
        />
        <fieldset disabled={isRunning}>
          <select aria-label={t("form.agent")} {...bound(chosen)} value={agent ?? usual}>
            <AgentOptions />
          </select>
          <select aria-label={t("form.permissions")} {...bound(permissions)}>
            <option value="">{t("form.permissions.same")}</option>
            <PermissionOptions />
          </select>
        </fieldset>
        <Button type="submit" class="primary" disabled={order.isPending}>
          {agent ? t("task.switch", { agent: AGENTS[agent] }) : label}
        </Button>
      </div>
    </form>
  );
}

const isSettled = ({ work }: Report) => work.state === "done" || work.state === "idle";

/** Returns what submitting does. With no message, a review that was cut short goes on. */
function kindOf(work: Work, report?: Report, prompt?: string): keyof typeof LABELS {
  if (isLive(work.state) && work.remote) return "afterRemoteRun";
  if (isLive(work.state)) return report?.purpose === "review" ? "afterReview" : "queue";
  if (work.question) return "answer";
  const isCutShort = report?.findings.some((each) => each.kind === "review_failed");
  return report && isCutShort && isSettled(report) && !prompt ? "resumeReview" : "continue";
}

/** Returns the agent that gets a message. A reviewer gets only the answer to its own question. */
function recipient(work: Work, report: Report): AgentName {
  if (work.state === "needs_input" && report.work.state !== "needs_input") return work.agent;
  const implementer = report.sessions.find((each) => each.role === "implement");
  return (isSettled(report) && implementer?.agent) || report.work.agent;
}
