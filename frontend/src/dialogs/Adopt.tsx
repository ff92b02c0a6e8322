// Making a task of a guarded session.
import { useSignal } from "@preact/signals";
import { bound } from "../parts/Controls";
import { OrderState } from "../parts/States";
import { useOrder } from "../state/hooks";
import { give } from "../state/orders";
import type { Changes } from "../state/remedies";
import type { GuardedWork } from "../state/types";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

/** A session that a task already has only adds its newer verdicts there, so nothing is asked. */
export const adopt = (session: GuardedWork) =>
  session.task
    ? give({ verb: "adopt", session: session.id, task: session.task })
    : showDialog((close) => <Adopt {...{ session, close }} />);

function Adopt({ session, close }: { session: GuardedWork; close: () => void }) {
  const [name, order] = [useSignal(session.suggested_name), useOrder()];

  async function send(changes?: Changes) {
    const wanted = { session: session.id, task: name.value.trim(), ...changes };
    if (await order.submit({ verb: "adopt", ...wanted })) close();
  }

  return (
    <Dialog
      title={t("do.adopt")}
      close={close}
      isPending={order.isPending}
      action={{ label: t("do.adopt"), run: () => send(), disabled: !name.value.trim() }}
    >
      <p>{t("session.adopt.hint")}</p>
      <label>
        {t("form.name")}
        <input required {...bound(name)} />
      </label>
      <OrderState of={order} again={send} />
    </Dialog>
  );
}
