// Continuing a task in a new session, which starts from the handoff.
import { bound } from "../parts/Controls";
import { OrderState } from "../parts/States";
import { draft } from "../state/drafts";
import { useOrder } from "../state/hooks";
import type { Changes } from "../state/remedies";
import type { Work } from "../state/types";
import { t, visible } from "../words";
import { Dialog, showDialog } from "./Dialog";

export const continueAfresh = (work: Work) => showDialog((close) => <Fresh {...{ work, close }} />);

/** It shares its message with the box on the task's page. */
function Fresh({ work, close }: { work: Work; close: () => void }) {
  const [message, order] = [draft(`task.${work.id}`), useOrder()];

  async function send(changes?: Changes) {
    const prompt = message.text.value.trim() ? message.text.value : undefined;
    const wanted = { task: work.id, prompt, fresh: true, ...changes };
    if (await order.submit({ verb: "continue", ...wanted }, message)) close();
  }

  return (
    <Dialog
      title={t("fresh.title")}
      close={close}
      isPending={order.isPending}
      action={{ label: t("do.continue"), run: () => send() }}
    >
      <p>{t("fresh.hint")}</p>
      <label>
        {work.question ? visible(work.question) : t("form.notes")}
        <textarea rows={3} required={work.state === "needs_input"} {...bound(message.text)} />
      </label>
      <OrderState of={order} again={send} />
    </Dialog>
  );
}
