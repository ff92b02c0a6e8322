import { useComputed } from "@preact/signals";
import { Ellipsis } from "lucide-preact";
import { Dialog, showDialog } from "../dialogs/Dialog";
import { takeOver } from "../dialogs/TakeOver";
import {
  HandoverBadge,
  HoldsBadge,
  HostBadge,
  RewrittenBadge,
  VerdictBadge,
  WorkState,
} from "../parts/Badges";
import { Button, IconButton } from "../parts/Controls";
import { PullLine } from "../parts/Pull";
import { Progress, Ticks } from "../parts/States";
import { PlanLink } from "../plan/PlanList";
import { setting } from "../state/board";
import { isBusy, jobOn } from "../state/orders";
import { pathOf, showHolds } from "../state/place";
import { AGENTS, type Card, COLUMNS, type Column, type Work } from "../state/types";
import { handOverFailed, isAtRest, isFollowed, isHeld, needsCheck } from "../state/work";
import { age, t, visible } from "../words";
import { Finish } from "./Finish";
import { dragged, onCardKey } from "./handling";
import { act, begin, move, verbFor } from "./moves";

export function CardView({ card }: { card: Card }) {
  const { work, issue, handover } = card;
  const job = jobOn(card);
  const isElsewhere = work && !setting.value?.folder.endsWith(`/${work.project}`);
  return (
    <article
      class={`card ${card.attention ?? ""}`}
      draggable
      onDragStart={(event) => {
        event.dataTransfer?.setData("text/plain", card.title);
        dragged.value = card;
      }}
      onDragEnd={() => {
        dragged.value = null;
      }}
    >
      <div class="meta">
        <span class="name">
          {isElsewhere && `${work.project} / `}
          {issue ? `#${issue.number}` : (work?.task ?? handover?.sender)}
        </span>
        {card.attention && <span class="attention">{t(`attention.${card.attention}`)}</span>}
        {(work || issue) && (
          <IconButton
            icon={Ellipsis}
            label={t("move", { title: card.title })}
            onClick={() => chooseColumn(card)}
          />
        )}
      </div>
      <a
        href={pathOf(card)}
        data-card={card.key}
        draggable={false}
        aria-describedby="keys"
        onKeyDown={(event) => onCardKey(event, card)}
      >
        {visible(card.title)}
      </a>
      {work && <Activity work={work} />}
      {card.pull && <PullLine pull={card.pull} />}
      {handover && <HandoverBadge handover={handover} />}
      {job && <Progress job={job} />}
      {handover?.offer && (
        <Button class="primary" disabled={isBusy(card)} onClick={() => takeOver(card)}>
          {t("do.take")}
        </Button>
      )}
      {work?.can_restore && (
        <Button disabled={isBusy(card)} onClick={() => act(card, "restore")}>
          {t("do.restore")}
        </Button>
      )}
      {handOverFailed(card) && (
        <Button class="primary" disabled={isBusy(card)} onClick={() => begin(card, "send")}>
          {t("send.again")}
        </Button>
      )}
      {work && needsCheck(work) && (
        <Button disabled={isBusy(card)} onClick={() => act(card, "check")}>
          {t("do.check")}
        </Button>
      )}
      {work && isAtRest(work) && isHeld(work) && (
        <Button onClick={() => showHolds(work.handle)}>{t("holds.show")}</Button>
      )}
      {(issue || card.pull) && <Finish card={card} />}
      <Foot card={card} />
    </article>
  );
}

const Activity = ({ work }: { work: Work }) => (
  <>
    <div class="status">
      <WorkState work={work} />
      {work.verdict && <VerdictBadge verdict={work.verdict} />}
      {work.holds > 0 && <HoldsBadge work={work} />}
      {work.tests_rewritten > 0 && <RewrittenBadge work={work} />}
      {work.remote && <HostBadge work={work} />}
    </div>
    {work.remote?.waits_for && <p class="cause">{visible(work.remote.waits_for)}</p>}
    {work.needs_you && (
      <p class="cause">
        <Ticks text={(work.task_state === "active" && work.question) || work.needs_you} />
      </p>
    )}
    {isFollowed(work) && !work.doing && work.follow?.message && (
      <p class="cause">{visible(work.follow.message)}</p>
    )}
    {work.doing && (
      <p class="doing">
        <code title={work.doing.what}>
          {visible(work.waiting ? `⏳ ${work.waiting}` : work.doing.what)}
        </code>
        <Age key={work.doing.since} since={work.doing.since} />
      </p>
    )}
  </>
);

const Foot = ({ card: { work, issue } }: { card: Card }) => (
  <div class="meta">
    {work && <span>{AGENTS[work.agent]}</span>}
    {work?.plan && <PlanLink work={work} />}
    {issue?.assignees.map((name) => (
      <span key={name} class="person" title={t("assignee", { name })}>
        <i aria-hidden data-initial={[...name][0]} />
        {name}
      </span>
    ))}
    {work && <Age key={work.updated} since={work.updated} />}
  </div>
);

/** Only its text is drawn again as time passes. */
export const Age = ({ since }: { since: number }) => (
  <span class="age">{useComputed(() => age(since))}</span>
);

async function chooseColumn(card: Card) {
  const to = await showDialog<Column>((close) => (
    <Dialog title={t("move.title")} close={close}>
      {COLUMNS.filter((column) => column !== card.column).map((column) => {
        const verb = verbFor(card, column);
        return (
          <Button key={column} class="choice" disabled={!verb} onClick={() => close(column)}>
            {t(`column.${column}`)} <small>{verb && t(`do.${verb}`)}</small>
          </Button>
        );
      })}
    </Dialog>
  ));
  if (to) await move(card, to);
}
