// What to do about a problem: its advice, and each remedy as a button or as a command to copy.
import { useSignal } from "@preact/signals";
import { Check, Copy } from "lucide-preact";
import { begin } from "../board/moves";
import { askToFill } from "../dialogs/Blanks";
import { setUpProject } from "../dialogs/Init";
import { beginOnPlan } from "../plan/actions";
import { cardNamed, planNamed } from "../state/board";
import { give } from "../state/orders";
import { placeFor, showHolds } from "../state/place";
import { type Changes, isRetry, lacksPlainRetry, orderFor, remedyLines } from "../state/remedies";
import type { Order, Problem, Remedy, Verb } from "../state/types";
import { t, visible } from "../words";
import { labelOf, nameOfOrder, withoutErrno } from "../words/problems";
import { Button, IconButton } from "./Controls";
import { Ticks } from "./States";

/** The order that failed, and how to give it again. */
export type Retry = { verb: Verb; run: (changes: Changes) => unknown };

type Props = { problem: Problem; retry?: Retry; onChosen?: () => void };
type Choice = { label: string; choose: () => unknown };

export function Remedies({ problem, retry, onChosen }: Props) {
  const lines = remedyLines(problem);
  if (retry && lacksPlainRetry(problem, retry.verb)) {
    lines.unshift({ line: "", remedy: { does: t("retry") }, command: null });
  }
  return (
    <>
      <Ticks text={withoutErrno(problem.advice)} />
      <div class="remedies">
        {lines.map(({ line, remedy, command }) => {
          if (!remedy) return <p key={line}>{visible(line)}</p>;
          const choice = choiceFor(remedy, retry, onChosen);
          if (!choice) return <Elsewhere key={line} remedy={remedy} command={command} />;
          return (
            <Button key={line} onClick={choice.choose}>
              {choice.label}
            </Button>
          );
        })}
      </div>
    </>
  );
}

/** Returns the button for a remedy, or null if the page cannot carry it out. */
function choiceFor(remedy: Remedy, retry?: Retry, onChosen?: () => void): Choice | null {
  const place = placeFor(remedy);
  if (place) {
    const choose = () => {
      onChosen?.();
      location.hash = place;
    };
    return {
      label: labelOf(
        remedy,
        t(place.startsWith("#/plan/") ? "plan" : remedy.task ? "take.open" : "board"),
      ),
      choose,
    };
  }
  const unfilled = orderFor(remedy, retry?.verb);
  if (!unfilled) return null;
  const { order, blanks } = unfilled;
  const label = labelOf(remedy, nameOfOrder(order, blanks, isRetry(remedy) ? null : order.verb));
  async function choose() {
    // The dialog of a hand-over asks for the receiver itself.
    const asks = blanks.length > 0 && remedy.verb !== "send";
    const filled = asks ? await askToFill(label, blanks) : {};
    if (!filled) return;
    const { verb, ...changes } = { ...order, ...filled };
    onChosen?.();
    await (isRetry(remedy) ? retry?.run(changes) : carryOut({ verb, ...changes }));
  }
  return { label, choose };
}

/** An order on a card asks whatever the card's own button would, such as before it lands. */
function carryOut(order: Order) {
  const { verb, ...given } = order;
  if (verb === "accept" && order.task) return showHolds(order.task); // Never accept unseen.
  if (verb === "init") return setUpProject(given);
  const plan = order.plan && verb !== "plan_run" && planNamed(order.plan);
  if (plan) return beginOnPlan(plan, verb, given);
  const key = order.issue ? `issue:${order.issue}` : order.task && `task:${order.task}`;
  const card = key && cardNamed(key);
  return card && verb !== "run" ? begin(card, verb, given) : give(order);
}

/** A remedy that needs a shell. Flags are of no use without a command, so none are shown. */
function Elsewhere({ remedy, command }: { remedy: Remedy; command: string | null }) {
  const does = visible(remedy.does);
  if (command) return <Command does={t("problem.inShell", { does })} text={command} />;
  return remedy.arguments ? <p class="muted">{t("problem.notHere", { does })}</p> : null;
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
      <span>{does}</span>
      <code>{visible(text)}</code>
      <IconButton icon={isCopied.value ? Check : Copy} label={t("copy")} onClick={copy} />
    </div>
  );
}
