import { Ellipsis } from "lucide-preact";
import { awaitsFinish, Finish } from "../board/Finish";
import { act, begin, verbFor } from "../board/moves";
import { Dialog, showDialog } from "../dialogs/Dialog";
import { Button, IconButton } from "../parts/Controls";
import { isBusy } from "../state/orders";
import { showHolds } from "../state/place";
import { AGENTS, type Card, type Verb } from "../state/types";
import { isAtRest, isHeld, isLive, needsCheck } from "../state/work";
import { openTerminal } from "../terminals/tabs";
import { t } from "../words";

const PRIMARY: Verb[] = ["take", "issue_start", "fix", "check"];
const PRIMARY_IF_READY: Verb[] = ["land", "issue_done"];

export function Actions({ card }: { card: Card }) {
  const held = card.work && isAtRest(card.work) && isHeld(card.work) ? card.work : null;
  const primary = card.attention === "ready" && !held ? [...PRIMARY, ...PRIMARY_IF_READY] : PRIMARY;
  return (
    <div class="actions">
      {held && (
        <Button class="primary" onClick={() => showHolds(held.handle)}>
          {t("holds.show")}
        </Button>
      )}
      <Finish card={card} />
      {verbsOn(card).map((verb) => (
        <Button
          key={verb}
          class={primary.includes(verb) ? "primary" : ""}
          disabled={isBusy(card, verb)}
          onClick={() => begin(card, verb)}
        >
          {t(`do.${verb}`)}
        </Button>
      ))}
      {card.work && (
        <IconButton icon={Ellipsis} label={t("task.more")} onClick={() => more(card)} />
      )}
    </div>
  );
}

function verbsOn(card: Card): Verb[] {
  const { work, issue, handover } = card;
  if (handover?.offer) return ["take"];
  if (work?.task_state === "sent") return [handover?.state === "taken" ? "tidy" : "recall"];
  if (handover) return [];
  if (issue && card.column === "done") return ["issue_reset"];
  if (awaitsFinish(card)) return [];
  if (work?.task_state === "closed" && !issue) return ["reopen"];
  if (work && isLive(work.state)) return ["send", "stop"];
  if (work?.state === "needs_input") return ["send"];
  const verbs: (Verb | false | null)[] = [
    work?.task_state === "active" && "send",
    work && needsCheck(work) && "check",
    work && isAtRest(work) && work.open_findings > 0 && "fix",
    issue ? card.column !== "todo" && "issue_review" : "review",
    issue && card.column === "todo" ? "issue_start" : verbFor(card, "done"),
  ];
  return verbs.filter((verb) => !!verb) as Verb[];
}

async function more(card: Card) {
  if (!card.work) return;
  const [{ id, task, agent }, isIdle] = [card.work, isAtRest(card.work)];
  const choices: [label: string, run: () => unknown, isPossible: boolean][] = [
    [t("task.interface", { agent: AGENTS[agent] }), () => openTerminal(id, true), isIdle],
    [t("task.shell"), () => openTerminal(id), true],
    [t("do.check"), () => act(card, "check"), isIdle],
    [t("do.stop"), () => act(card, "stop"), true],
    [t("do.close"), () => act(card, "close"), isIdle],
  ];
  const chosen = await showDialog<() => unknown>((close) => (
    <Dialog title={task} close={close}>
      {choices.map(([label, run, isPossible]) => (
        <Button key={label} class="choice" disabled={!isPossible} onClick={() => close(run)}>
          {label}
        </Button>
      ))}
    </Dialog>
  ));
  await chosen?.();
}
