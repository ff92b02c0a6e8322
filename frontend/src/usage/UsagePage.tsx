// What the runs on this machine have cost, as `onward usage` adds it up.
import { ChartColumn } from "lucide-preact";
import { BackLink } from "../parts/BackLink";
import { Segments } from "../parts/Controls";
import { Blank, OnceLoaded } from "../parts/States";
import { cards } from "../state/board";
import { useLoaded } from "../state/hooks";
import { remembered } from "../state/place";
import { AGENTS, type Spent, type Usage } from "../state/types";
import { number, t, visible } from "../words";
import { Chart } from "./Chart";
import { dayName, MEASURES, type Measure, spelled } from "./measures";

const PERIODS = [7, 30, 90];

export function UsagePage() {
  const days = remembered("usage.days", 30);
  return (
    <>
      <header class="heading">
        <div class="title">
          <BackLink />
          <h1>{t("usage")}</h1>
          <Segments of={days} all={PERIODS} label={(count) => t("usage.days", { count })} />
        </div>
      </header>
      <section class="scroller" aria-label={t("usage")}>
        <div class="sheet">
          <Period key={days.value} days={days.value} />
        </div>
      </section>
    </>
  );
}

function Period({ days }: { days: number }) {
  const runs = [...(cards.value?.values() ?? [])].map(({ work, session }) => [
    work?.run ?? session?.updated,
    work?.cost_usd,
  ]);
  return (
    <OnceLoaded of={useLoaded<Usage>(`usage/${days}`, runs.join())}>
      {(usage) =>
        usage.agents.length ? (
          <Figures {...usage} />
        ) : (
          <Blank icon={ChartColumn}>{t("usage.none")}</Blank>
        )
      }
    </OnceLoaded>
  );
}

function Figures({ total, days, agents, repositories }: Usage) {
  // Codex reports no cost, so its days would all be empty.
  const measure = remembered<Measure>("usage.measure", total.cost_usd ? "cost" : "tokens");
  const busyDays = days
    .filter((each) => each.runs || each.sessions || each.cost_usd !== 0)
    .reverse();
  return (
    <>
      <Totals total={total} />
      <section>
        <div class="chart-title">
          <h2>{t("usage.byDay")}</h2>
          <Segments of={measure} all={MEASURES} label={(each) => t(`usage.${each}`)} />
        </div>
        <Chart days={days} measure={measure.value} />
      </section>
      <Table by={t("runs.agent")} rows={agents.map((each) => [AGENTS[each.agent], each])} />
      <Table by={t("usage.repository")} rows={repositories.map((it) => [it.repository, it])} />
      <Table by={t("usage.day")} rows={busyDays.map((each) => [dayName(each.day), each])} />
    </>
  );
}

const Totals = ({ total }: { total: Spent }) => (
  <section>
    <dl class="totals">
      {MEASURES.map((measure) => (
        <div key={measure} class="panel">
          <dt>{t(`usage.${measure}`)}</dt>
          <dd>{spelled(total, measure)}</dd>
        </div>
      ))}
      {total.sessions > 0 && (
        <div class="panel">
          <dt>{t("usage.sessions")}</dt>
          <dd>{number(total.sessions)}</dd>
        </div>
      )}
      <div class="panel">
        <dt>{t("usage.falseDones")}</dt>
        <dd>{falseDones(total)}</dd>
      </div>
    </dl>
    {total.unknown_cost_runs > 0 && (
      <p class="muted">{t("usage.unknown", { count: total.unknown_cost_runs })}</p>
    )}
    {total.unknown_cost_sessions > 0 && (
      <p class="muted">{t("usage.unknown.sessions", { count: total.unknown_cost_sessions })}</p>
    )}
  </section>
);

const falseDones = (spent: Spent) => `${number(spent.false_dones)} / ${number(spent.dones)}`;

const Table = ({ by, rows }: { by: string; rows: [name: string, spent: Spent][] }) => (
  <section>
    <table class="usage" aria-label={by}>
      <thead>
        <tr>
          <th>{by}</th>
          {MEASURES.map((measure) => (
            <th key={measure}>{t(`usage.${measure}`)}</th>
          ))}
          <th>{t("usage.falseDones")}</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(([name, spent], index) => (
          <tr key={index}>
            <td>{visible(name)}</td>
            {MEASURES.map((measure) => (
              <td key={measure}>{spelled(spent, measure)}</td>
            ))}
            <td>{falseDones(spent)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  </section>
);
