import { type Signal, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { HandoverBadge } from "../parts/Badges";
import { Button, bound } from "../parts/Controls";
import { isClosedOffer, OfferContents } from "../parts/OfferContents";
import { Callout, Lines, OrderState } from "../parts/States";
import { cards } from "../state/board";
import { useOrder } from "../state/hooks";
import { forgetOffer, insideOf, lookInside } from "../state/offers";
import { notify } from "../state/orders";
import { pathOf, taskPath } from "../state/place";
import type { Card, TakeReport } from "../state/types";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

export async function takeOver(card: Card) {
  const task = await showDialog<string>((close) => <TakeOver {...{ card, close }} />);
  if (task) location.hash = `${taskPath(task)}/handoff`;
}

export const declineOffer = (card: Card) => showDialog((close) => <Decline {...{ card, close }} />);

/** What both dialogs share: one order at a time about the card's offer, and how to decline it. */
function useOffer(card: Card, close: () => void) {
  const [offer, order, reason] = [
    card.handover?.offer ?? "",
    useOrder<TakeReport>(),
    useSignal(""),
  ];
  async function decline() {
    const prompt = reason.value.trim() || undefined;
    if (!(await order.submit({ verb: "decline", offer, prompt }))) return;
    forgetOffer(offer);
    notify({ verb: "decline", problem: null });
    close();
    if (location.hash === pathOf(card)) location.hash = "#/";
  }
  return { offer, order, reason, decline };
}

function TakeOver({ card, close }: { card: Card; close: (task?: string) => void }) {
  const { offer, order, reason, decline } = useOffer(card, close);
  const [taken, title] = [
    useSignal<TakeReport | null>(null),
    t("take.title", { title: card.title }),
  ];
  const isListed = [...(cards.value?.values() ?? [])].some((it) => it.handover?.offer === offer);
  const { problem, passphrase } = insideOf(offer).value ?? {};

  // If the offer goes while the person is deciding, looking again tells them why.
  useEffect(() => {
    if (!(isListed || order.isPending || order.failed || taken.value)) void lookInside(offer);
  }, [isListed]);

  async function take() {
    taken.value = (await order.submit({ verb: "take", offer, passphrase })) ?? taken.value;
    if (taken.value) forgetOffer(offer);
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
  const wasRefused = isClosedOffer(order.failed?.problem);
  const isClosed = wasRefused || isClosedOffer(problem);
  return (
    <Dialog
      title={title}
      close={close}
      isPending={order.isPending}
      isOver={isClosed}
      action={{ label: t("do.take"), run: take, disabled: isClosed }}
      extra={
        <Button disabled={order.isPending || isClosed} onClick={decline}>
          {t("do.decline")}
        </Button>
      }
    >
      {!isClosed && card.handover && (
        <div class="sender" tabIndex={-1} autofocus>
          <HandoverBadge handover={card.handover} />
        </div>
      )}
      {!wasRefused && (
        <div class={isClosed ? "" : "contents offered"}>
          <OfferContents offer={offer} />
        </div>
      )}
      {!isClosed && <p class="muted">{t("take.hint")}</p>}
      {!isClosed && <Reason reason={reason} decline={decline} />}
      <OrderState of={order} again={order.failed?.verb === "decline" ? decline : take} />
    </Dialog>
  );
}

function Decline({ card, close }: { card: Card; close: () => void }) {
  const { order, reason, decline } = useOffer(card, close);
  return (
    <Dialog
      title={t("decline.title", { title: card.title })}
      close={close}
      isPending={order.isPending}
      action={{ label: t("do.decline"), run: decline }}
    >
      <Reason reason={reason} decline={decline} />
      <OrderState of={order} again={decline} />
    </Dialog>
  );
}

/** Enter in this field declines, though the form's own button may take the task. */
function Reason({ reason, decline }: { reason: Signal<string>; decline: () => void }) {
  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (reason.value.trim()) decline();
  }
  return (
    <label>
      {t("decline.reason")}
      <input maxLength={300} onKeyDown={onKeyDown} {...bound(reason)} />
    </label>
  );
}
