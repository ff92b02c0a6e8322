// What to do about a problem: its advice, and each remedy as a button or as a command to copy.
import { useSignal } from "@preact/signals";
import { Check, Copy } from "lucide-preact";
import { begin } from "../board/moves";
import { cardNamed } from "../state/board";
import { give } from "../state/orders";
import { showHolds } from "../state/place";
import { type Changes, isRetry, orderFor, remedyLines } from "../state/remedies";
import type { Order, Problem, Verb } from "../state/types";
import { t, visible } from "../words";
import { Button, IconButton } from "./Controls";
import { Ticks } from "./States";

/** The order that failed, and how to give it again. */
export type Retry = { verb: Verb; run: (changes: Changes) => unknown };

type Props = { problem: Problem; retry?: Retry; onChosen?: () => void };

export function Remedies({ problem, retry, onChosen }: Props) {
  return (
    <>
      <Ticks text={problem.advice} />
      <div class="remedies">
        {remedyLines(problem).map(({ line, remedy, command }) => {
          const order = remedy && orderFor(remedy, retry?.verb);
          if (remedy && order) {
            const { verb: _, ...changes } = order;
            const choose = () => {
              onChosen?.();
              void (isRetry(remedy) ? retry?.run(changes) : carryOut(order));
            };
            return (
              <Button key={line} onClick={choose}>
                {visible(remedy.does)}
              </Button>
            );
          }
          if (remedy && command) return <Command key={line} does={remedy.does} text={command} />;
          return <p key={line}>{visible(line)}</p>;
        })}
      </div>
    </>
  );
}

/** An order on a card asks whatever the card's own button would, such as before it lands. */
function carryOut(order: Order) {
  const { verb, ...given } = order;
  if (verb === "accept" && order.task) return showHolds(order.task); // Never accept unseen.
  const key = order.issue ? `issue:${order.issue}` : order.task && `task:${order.task}`;
  const card = key && cardNamed(key);
  return card && verb !== "run" ? begin(card, verb, given) : give(order);
}

function Command({ does, text }: { does: string; text: string }) {
  const isCopied = useSignal(false);
  async function copy() {
    isCopied.value = await navigator.clipboard.writeText(text).then(
      () => true,
      () => false, // The browser forbids it. A click on the text still selects it.
    );
  }
  return (
    <div class="command">
      <span>{visible(does)}</span>
      <code>{visible(text)}</code>
      <IconButton icon={isCopied.value ? Check : Copy} label={t("copy")} onClick={copy} />
    </div>
  );
}
