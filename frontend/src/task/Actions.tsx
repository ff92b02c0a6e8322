import { Ellipsis } from "lucide-preact";
import { awaitsFinish, Finish } from "../board/Finish";
import { act, begin, verbFor } from "../board/moves";
import { changeChecks } from "../dialogs/Checks";
import { Dialog, showDialog } from "../dialogs/Dialog";
import { continueAfresh } from "../dialogs/Fresh";
import { Button, IconButton } from "../parts/Controls";
import { setting } from "../state/board";
import { isBusy } from "../state/orders";
import { showHolds } from "../state/place";
import { AGENTS, type Card, type Verb, type Work } from "../state/types";
import {
  canPublish,
  handOverFailed,
  hasOpenPull,
  isAtRest,
  isHandedOver,
  isHeld,
  isLive,
  needsCheck,
} from "../state/work";
import { openTerminal } from "../terminals/tabs";
import { t } from "../words";
import { Reviewer } from "./Reviewer";

const PRIMARY: Verb[] = ["take", "issue_start", "fix", "check", "restore"];
const PRIMARY_IF_READY: Verb[] = ["land", "issue_done"];

export function Actions({ card }: { card: Card }) {
  const held = card.work && isAtRest(card.work) && isHeld(card.work) ? card.work : null;
  const primary = card.attention === "ready" && !held ? [...PRIMARY, ...PRIMARY_IF_READY] : PRIMARY;
  const again = handOverFailed(card) && "send";
  const follow = !held && hasFeedback(card) && "pr_follow";
  return (
    <div class="actions">
      {held && (
        <Button class="primary" onClick={() => showHolds(held.handle)}>
          {t("holds.show")}
        </Button>
      )}
      <Finish card={card} />
      {card.work && <ChangeChecks card={card} work={card.work} />}
      {verbsOn(card).map((verb) => (
        <span key={verb} class="joined">
          <Button
            class={primary.includes(verb) || verb === again || verb === follow ? "primary" : ""}
            disabled={isBusy(card, verb)}
            onClick={() => begin(card, verb)}
          >
            {verb === again ? t("send.again") : labelOf(card, verb)}
          </Button>
          {card.work && verb.endsWith("review") && <Reviewer work={card.work} />}
        </span>
      ))}
      {card.work && (
        <IconButton icon={Ellipsis} label={t("task.more")} onClick={() => more(card)} />
      )}
    </div>
  );
}

/** A button that appears when a check may be to blame. Otherwise the action is only in the menu. */
function ChangeChecks({ card, work }: { card: Card; work: Work }) {
  const mayBeMistyped = work.checks.length > 0 && ["failed", "rejected"].includes(work.state);
  if (!mayBeMistyped || !isAtRest(work) || work.can_restore) return null;
  return (
    <Button disabled={isBusy(card)} onClick={() => changeChecks(work)}>
      {t("checks.change")}
    </Button>
  );
}

const hasFeedback = ({ pull }: Card) =>
  pull?.news?.ci === "failed" || !!pull?.news?.comments.length;

function labelOf(card: Card, verb: Verb) {
  if (verb === "pr_open") return t(hasOpenPull(card) ? "pull.update" : "pull.open");
  return t(`do.${verb}`);
}

/** A plan's tasks go in by the plan's branch, and an issue has its own way to open one. */
function pullVerbsOn(card: Card): Verb[] {
  const { work } = card;
  if (!work || !canPublish(work)) return [];
  if (hasOpenPull(card))
    return work.is_pushed && !needsCheck(work) ? ["pr_follow"] : ["pr_open", "pr_follow"];
  return setting.value?.forge && !work.issue && !work.plan ? ["pr_open"] : [];
}

function verbsOn(card: Card): Verb[] {
  const { work, issue, handover } = card;
  if (handover?.offer) return ["decline", "take"];
  if (work?.task_state === "sent" && handOverFailed(card)) return ["recall", "send"];
  if (work?.task_state === "sent") return [handover?.state === "taken" ? "tidy" : "recall"];
  if (isHandedOver(card)) return [];
  if (issue && card.column === "done") return ["issue_reset"];
  if (awaitsFinish(card)) return [];
  if (work?.task_state === "closed" && work.landed_on && !issue) return ["undo", "reopen"];
  if (work?.task_state === "closed" && !issue) return ["reopen"];
  if (work && isLive(work.state)) return ["send", "stop"];
  if (work?.can_restore) return ["restore"];
  if (work?.state === "needs_input") return ["send"];
  const verbs: (Verb | false | null)[] = [
    work?.task_state === "active" && "send",
    work && needsCheck(work) && "check",
    work && isAtRest(work) && work.open_findings > 0 && "fix",
    issue ? card.column !== "todo" && "issue_review" : "review",
    ...pullVerbsOn(card),
    issue && card.column === "todo" ? "issue_start" : verbFor(card, "done"),
  ];
  return verbs.filter((verb) => !!verb) as Verb[];
}

async function more(card: Card) {
  if (!card.work) return;
  const { work } = card;
  const [{ id, task, work_agent: agent }, isIdle] = [work, isAtRest(work)];
  const choices: [label: string, run: () => unknown, isPossible: boolean][] = [
    [t("task.interface", { agent: AGENTS[agent] }), () => openTerminal(id, true), isIdle],
    [t("task.shell"), () => openTerminal(id), true],
    [t("do.check"), () => act(card, "check"), isIdle],
    [t("checks.change"), () => changeChecks(work), isIdle],
    [t("fresh.title"), () => continueAfresh(work), isIdle],
    [t("remedy.refresh_settings"), () => act(card, "check", { refresh_settings: true }), isIdle],
    [labelOf(card, "pr_open"), () => act(card, "pr_open"), canPublish(work) && !work.plan],
    [t("do.retry"), () => act(card, "retry"), isIdle],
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
