// A plan's page: where it stands, what needs a person, and its graph.
import { GitBranch, GitMerge, GitPullRequest, Play, SearchX, Square } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { BackLink } from "../parts/BackLink";
import { Button } from "../parts/Controls";
import { Outside } from "../parts/Outside";
import { Blank, Callout, Ticks } from "../parts/States";
import { planNamed } from "../state/board";
import { isPlanBusy } from "../state/orders";
import type { PlanCard, PlanTaskReport } from "../state/types";
import { dollars, number, t, visible } from "../words";
import { beginOnPlan, openTask, pathOfTask } from "./actions";
import { firstToLookAt, Graph, nodeOf } from "./Graph";
import { byState, Meter, StateOfPlan, TaskState } from "./States";

const NEEDS_SHOWN = 5;

export function PlanPage({ name }: { name: string }) {
  const plan = planNamed(name);
  if (plan) return <Plan plan={plan} />;
  return (
    <Blank icon={SearchX} title={t("plan.missing")}>
      <a href="#/">{t("board")}</a>
    </Blank>
  );
}

function Plan({ plan }: { plan: PlanCard }) {
  const { tasks } = plan.report;
  const needs = tasks.filter(({ state }) => state === "needs_you");
  useEffect(() => {
    const first = firstToLookAt(tasks);
    const node = first && !needs.length ? nodeOf(first.task) : null;
    if (node && node.getBoundingClientRect().bottom > innerHeight) {
      node.scrollIntoView({ block: "center" });
    }
  }, []);
  return (
    <>
      <Heading plan={plan} />
      <div class="scroller plan-page">
        <div class="sheet">
          {needs.length > 0 && (
            <section aria-label={t("attention.needed")}>
              {needs.slice(0, NEEDS_SHOWN).map((task) => (
                <Need key={task.task} plan={plan} task={task} />
              ))}
              {needs.length > NEEDS_SHOWN && (
                <p class="muted">{t("tests.more", { count: needs.length - NEEDS_SHOWN })}</p>
              )}
            </section>
          )}
        </div>
        <Graph tasks={tasks} open={(task) => openTask(plan, task)} />
      </div>
    </>
  );
}

function Heading({ plan }: { plan: PlanCard }) {
  const { report } = plan;
  const [pull, handOver] = [report.landing_task?.pull_request, report.landing_task?.hand_over];
  return (
    <header class="heading plan-heading">
      <div class="title">
        <BackLink to="#/" />
        <h1>{visible(report.plan)}</h1>
        <Actions plan={plan} />
      </div>
      <div class="facts">
        <span role="status">
          <StateOfPlan plan={report} />
        </span>
        <span>{visible(plan.project)}</span>
        <span>
          <GitBranch /> {report.branch}
        </span>
        {report.landing?.pushed_to && (
          <span>{t("plan.pushed", { remote: report.landing.pushed_to })}</span>
        )}
        {pull && (
          <span>
            <GitPullRequest />{" "}
            <Outside href={pull.url}>{t("task.pull", { number: pull.number })}</Outside>
          </span>
        )}
        <Cost plan={plan} />
      </div>
      {report.is_merged && (
        <Callout tone="info" title={t("plan.merged", { base: report.base ?? "" })} />
      )}
      {handOver && <Callout tone="info" title={handOver} />}
      {report.reason && (
        <Callout tone="warn" title={plan.is_out_of_money ? t("plan.spent") : report.reason} />
      )}
      {report.notice && <small>{report.notice}</small>}
      <Meter tasks={report.tasks} />
      <div class="tally">
        {byState(report.tasks).map(([state, some]) => (
          <Count key={state} state={state} tasks={some} />
        ))}
      </div>
    </header>
  );
}

function Cost({ plan: { max_cost, report } }: { plan: PlanCard }) {
  if (report.cost_usd === null && max_cost === null) return null;
  const spent = dollars(report.cost_usd ?? 0);
  return (
    <span title={t("runs.total")}>
      {max_cost ? t("plan.cost", { spent, limit: dollars(max_cost) }) : spent}
    </span>
  );
}

function Actions({ plan }: { plan: PlanCard }) {
  const { state, tasks } = plan.report;
  const button = (verb: "plan_stop" | "plan_resume" | "plan_land") => ({
    disabled: isPlanBusy(plan, verb),
    onClick: () => beginOnPlan(plan, verb),
    children: t(`do.${verb}`),
  });
  const isHalted = ["paused", "stopped", "lost"].includes(state);
  const hasWork = state !== "landed" && tasks.some((each) => each.state === "landed");
  return (
    <div class="actions">
      {["running", "needs_you", "paused", "lost"].includes(state) && (
        <Button icon={Square} {...button("plan_stop")} />
      )}
      {isHalted && <Button icon={Play} class="primary" {...button("plan_resume")} />}
      {hasWork && state !== "running" && (
        <Button
          icon={GitMerge}
          class={state === "done" ? "primary" : ""}
          {...button("plan_land")}
        />
      )}
    </div>
  );
}

/** Each press goes to the next task in that state. */
function Count({ state, tasks }: { state: PlanTaskReport["state"]; tasks: PlanTaskReport[] }) {
  const presses = useRef(0);
  function goToNext() {
    const node = nodeOf(tasks[presses.current++ % tasks.length]?.task ?? "");
    node?.scrollIntoView({ block: "center" });
    node?.focus({ preventScroll: true });
  }
  return (
    <Button title={t("plan.next")} onClick={goToNext}>
      <TaskState state={state} />
      <span class="count">{number(tasks.length)}</span>
    </Button>
  );
}

function Need({ plan, task }: { plan: PlanCard; task: PlanTaskReport }) {
  return (
    <Callout tone="warn" title={task.title}>
      {task.reason && <Ticks text={task.reason} />}
      <div class="remedies">
        {pathOfTask(task) && (
          <Button onClick={() => openTask(plan, task.task)}>{t("take.open")}</Button>
        )}
        <Button
          disabled={isPlanBusy(plan, "plan_skip")}
          onClick={() => beginOnPlan(plan, "plan_skip", { task: task.task })}
        >
          {t("do.plan_skip")}
        </Button>
      </div>
    </Callout>
  );
}
