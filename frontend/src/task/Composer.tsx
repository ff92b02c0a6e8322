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
import {
  AGENTS,
  type Agent,
  isLive,
  type Permissions,
  type Report,
  type Work,
} from "../state/types";
import { t, visible } from "../words";

export function Composer({ work, report }: { work: Work; report?: Report }) {
  const [message, order] = [draft(`task.${work.task}`), useOrder()];
  const { text } = message;
  const [chosen, permissions] = [useSignal<Agent | "">(""), useSignal<Permissions | "">("")];
  // After a review, a message goes to the agent that did the work.
  const worker = report?.sessions.find((each) => each.role === "implement")?.agent;
  const usual = (work.is_reviewing && work.findings !== null && worker) || work.agent;
  const isRunning = isLive(work.state);
  const agent = !isRunning && chosen.value && chosen.value !== usual ? chosen.value : undefined;
  const kind = isRunning ? "queue" : work.question ? "answer" : "continue";
  const label = t(kind === "continue" ? "do.continue" : `task.${kind}`);

  async function submit(event: Event) {
    event.preventDefault();
    const prompt = text.value.trim() ? text.value : undefined;
    const changes = { agent, permissions: (!isRunning && permissions.value) || undefined };
    if (await order.submit({ verb: "continue", task: work.task, prompt, ...changes }, message)) {
      chosen.value = permissions.value = "";
    }
  }

  return (
    <form class="composer" onSubmit={submit} onKeyDown={submitOnCtrlEnter}>
      {work.question && (
        <Callout tone="warn" title={t("task.asks")} isAlert>
          {visible(report?.question ?? work.question)}
        </Callout>
      )}
      <OrderState of={order} />
      <div class="box">
        <textarea
          rows={1}
          aria-label={t(`task.${kind}.hint`)}
          placeholder={t(`task.${kind}.hint`)}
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
