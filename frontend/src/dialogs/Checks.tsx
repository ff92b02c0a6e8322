// Changing a task's checks, as when one was mistyped.
import { useSignal } from "@preact/signals";
import { OrderState } from "../parts/States";
import { useOrder } from "../state/hooks";
import type { Changes } from "../state/remedies";
import type { Work } from "../state/types";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

export const changeChecks = (work: Work) => showDialog((close) => <Checks {...{ work, close }} />);

/** Each check has a field of its own, as a command may have several lines. */
function Checks({ work, close }: { work: Work; close: () => void }) {
  const [fields, order] = [useSignal([...work.checks, ""]), useOrder()];
  const verb = work.state === "failed" ? "continue" : "check";

  function edit(index: number, text: string) {
    const edited = fields.value.map((each, at) => (at === index ? text : each));
    fields.value = edited.at(-1) ? [...edited, ""] : edited;
  }

  async function save(changes?: Changes) {
    const checks = fields.value.filter((each) => each.trim());
    const no_checks = !checks.length && work.checks.length > 0;
    if (await order.submit({ verb, task: work.id, checks, no_checks, ...changes })) close();
  }

  return (
    <Dialog
      title={t("checks.title", { title: work.task })}
      close={close}
      isPending={order.isPending}
      action={{ label: t(`checks.save.${verb}`), run: () => save() }}
    >
      {fields.value.map((text, index) => (
        <textarea
          key={index}
          rows={1}
          class="mono check"
          aria-label={t("checks.field", { number: index + 1 })}
          placeholder={t("checks.add")}
          value={text}
          onInput={(event) => edit(index, event.currentTarget.value)}
        />
      ))}
      <p class="muted">{t("checks.hint")}</p>
      <OrderState of={order} again={save} />
    </Dialog>
  );
}
