import { useSignal } from "@preact/signals";
import { ChartColumn, FilePlus, Kanban, Plus, RefreshCw, Search, Workflow } from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { FirstRun } from "../dialogs/Init";
import { newIssue, newTask } from "../dialogs/NewWork";
import { Button, bound, IconButton, Segments } from "../parts/Controls";
import { Blank, Skeleton } from "../parts/States";
import { newPlan } from "../plan/NewPlan";
import { PlanList } from "../plan/PlanList";
import { SessionCard } from "../session/SessionCard";
import { cards, jobs, plans, setting } from "../state/board";
import { give } from "../state/orders";
import { filter, onlyMine, showUsage } from "../state/place";
import { type Card, COLUMNS, type Column } from "../state/types";
import { isLive } from "../state/work";
import { t } from "../words";
import { CardView } from "./CardView";
import { dragged, useFocusKeeper } from "./handling";
import { move, verbFor } from "./moves";

const DONE_SHOWN = 30;
const SCREENFUL = 10;
const CARDS_PER_PART = 250;

export function Board() {
  const all = cards.value && [...cards.value.values()];
  const shown = all?.filter(isWanted).sort(byUrgency);
  useFocusKeeper();
  return (
    <>
      <Tools />
      <PlanList />
      {all?.length === 0 ? (
        <Blank icon={Kanban} title={t("empty.board")}>
          <p>{t("empty.board.hint")}</p>
          <Button icon={Plus} class="primary" onClick={newTask}>
            {t("do.run")}
          </Button>
        </Blank>
      ) : (
        <div class="columns">
          {COLUMNS.map((column) => (
            <Lane
              key={column}
              column={column}
              cards={shown?.filter((it) => it.column === column)}
            />
          ))}
        </div>
      )}
      {all && <FirstRun />}
    </>
  );
}

function Tools() {
  const isRefreshing = jobs.value.some((job) => job.verb === "refresh" && !job.ended);
  return (
    <div class="tools">
      <h1 class="unseen">{t("board")}</h1>
      <label class="search">
        <Search />
        <input
          type="search"
          aria-label={t("filter")}
          placeholder={t("filter")}
          {...bound(filter)}
        />
      </label>
      <Segments of={onlyMine} all={[true, false]} label={(mine) => t(mine ? "mine" : "all")} />
      <span id="keys" class="spacer keys">
        {t("keys")}
      </span>
      <IconButton icon={ChartColumn} label={t("usage")} onClick={showUsage} />
      <IconButton
        icon={RefreshCw}
        label={t("do.refresh")}
        aria-busy={isRefreshing}
        onClick={() => isRefreshing || give({ verb: "refresh" })}
      />
      {setting.value?.is_repository && (
        <Button icon={Workflow} class="slim" onClick={newPlan}>
          {t("do.plan_run")}
        </Button>
      )}
      {setting.value?.forge && (
        <Button icon={FilePlus} class="slim" onClick={newIssue}>
          {t("do.issue_new")}
        </Button>
      )}
    </div>
  );
}

function Lane({ column, cards }: { column: Column; cards?: Card[] }) {
  const limit = useSignal(column === "done" ? DONE_SHOWN : Number.POSITIVE_INFINITY);
  const drawn = useDrawn(Math.min(cards?.length ?? 0, limit.value));
  const verb = dragged.value && verbFor(dragged.value, column);
  const isClosed = dragged.value && !verb && dragged.value.column !== column;
  return (
    <section
      class={`lane ${verb ? "target" : ""} ${isClosed ? "closed" : ""}`}
      data-column={column}
      aria-label={t(`column.${column}`)}
      onDragOver={(event) => verb && event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        if (dragged.value) void move(dragged.value, column);
        dragged.value = null;
      }}
    >
      <h2>
        <i />
        {t(`column.${column}`)}
        <span class="count">{cards?.length}</span>
        {verb && <span class="drop">{t(`do.${verb}`)}</span>}
      </h2>
      <div class="cards">
        {!cards && <Skeleton />}
        {cards?.length === 0 && (
          <p class="none">{t(filter.value ? "empty.filter" : `empty.${column}`)}</p>
        )}
        {cards
          ?.slice(0, drawn)
          .map((card) =>
            card.session ? (
              <SessionCard key={card.key} card={card} session={card.session} />
            ) : (
              <CardView key={card.key} card={card} />
            ),
          )}
        {cards && cards.length > limit.value && (
          <Button
            onClick={() => {
              limit.value = Number.POSITIVE_INFINITY;
            }}
          >
            {t("showAll", { count: cards.length })}
          </Button>
        )}
      </div>
    </section>
  );
}

/** The first screenful is drawn at once, and the rest in parts, between which the page responds. */
function useDrawn(wanted: number) {
  const [drawn, setDrawn] = useState(SCREENFUL);
  const hasMore = drawn < wanted;
  // Not `useEffect`: on a busy machine, it may run before the last part is on the screen.
  useLayoutEffect(() => {
    if (hasMore) requestAnimationFrame(() => setTimeout(() => setDrawn(drawn + CARDS_PER_PART)));
  }, [drawn, hasMore]);
  return Math.min(drawn, wanted);
}

function isWanted({ mine, title, key, work, issue, session }: Card) {
  const text = [
    title,
    key.replace("issue:", "#"),
    work?.task,
    work?.id,
    plans.value.get(work?.plan ?? "")?.report.plan,
    work?.project ?? session?.project,
    issue?.assignees,
  ];
  const known = text.join(" ").toLowerCase();
  const words = filter.value.toLowerCase().split(/\s+/);
  return (mine || !onlyMine.value) && words.every((word) => known.includes(word));
}

const rank = ({ attention, work }: Card) =>
  attention ? { needed: 0, ready: 1 }[attention] : work && isLive(work.state) ? 2 : 3;

const compare = (a: string, b: string) => Number(a > b) - Number(a < b);

// By its run's id, which starts with the time, so that cards do not change places as they work.
const byUrgency = (a: Card, b: Card) =>
  rank(a) - rank(b) ||
  compare(b.work?.run ?? "", a.work?.run ?? "") ||
  (b.issue?.number ?? 0) - (a.issue?.number ?? 0) ||
  (b.session?.updated ?? 0) - (a.session?.updated ?? 0);
