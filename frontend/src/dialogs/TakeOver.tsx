import { useSignal } from "@preact/signals";
import { HandoverBadge } from "../parts/Badges";
import { Button } from "../parts/Controls";
import { Callout, Lines, OrderState } from "../parts/States";
import { useOrder } from "../state/hooks";
import { taskPath } from "../state/place";
import type { Card, TakeReport } from "../state/types";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

export async function takeOver(card: Card) {
  const task = await showDialog<string>((close) => <TakeOver {...{ card, close }} />);
  if (task) location.hash = `${taskPath(task)}/handoff`;
}

function TakeOver({ card, close }: { card: Card; close: (task?: string) => void }) {
  const [order, taken] = [useOrder<TakeReport>(), useSignal<TakeReport | null>(null)];
  const [offer, title] = [card.handover?.offer ?? "", t("take.title", { title: card.title })];

  async function take() {
    taken.value = (await order.submit({ verb: "take", offer })) ?? taken.value;
  }

  async function decline() {
    if (await order.submit({ verb: "decline", offer })) close();
  }

  if (taken.value) {
    const { id, task, warnings } = taken.value;
    const action = { label: t("take.open"), run: () => close(id ?? task) };
    return (
      <Dialog title={title} close={close} action={action} isOver>
        <Callout tone="good" title={t("take.done")} isAlert />
        <Lines lines={warnings.map((each) => each.message)} />
      </Dialog>
    );
  }
  return (
    <Dialog
      title={title}
      close={close}
      isPending={order.isPending}
      action={{ label: t("do.take"), run: take }}
      extra={
        <Button disabled={order.isPending} onClick={decline}>
          {t("do.decline")}
        </Button>
      }
    >
      <div>{card.handover && <HandoverBadge handover={card.handover} />}</div>
      <p>{t("take.hint")}</p>
      <OrderState of={order} again={order.failed?.verb === "decline" ? decline : take} />
    </Dialog>
  );
}
