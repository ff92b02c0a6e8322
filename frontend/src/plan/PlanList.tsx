// The plans above the board's columns, and the link from a task to its plan.
import { useSignal } from "@preact/signals";
import { Workflow } from "lucide-preact";
import { Button } from "../parts/Controls";
import { plans } from "../state/board";
import { filter, planPath } from "../state/place";
import type { PlanCard, Work } from "../state/types";
import { t, visible } from "../words";
import { Meter, progressOf, StateOfPlan } from "./States";

export function PlanList() {
  const showsLanded = useSignal(false);
  const words = filter.value.toLowerCase().split(/\s+/);
  const wanted = [...plans.value.values()]
    .filter(({ report, project }) =>
      words.every((word) => `${report.plan} ${project}`.toLowerCase().includes(word)),
    )
    .reverse();
  const [open, landed] = [wanted.filter((it) => !isLanded(it)), wanted.filter(isLanded)];
  if (!wanted.length) return null;
  return (
    <section class="plans" aria-label={t("plans")}>
      {[...open, ...(showsLanded.value ? landed : [])].map((plan) => (
        <PlanView key={plan.id} plan={plan} />
      ))}
      {landed.length > 0 && (
        <Button
          aria-expanded={showsLanded.value}
          onClick={() => {
            showsLanded.value = !showsLanded.value;
          }}
        >
          {t("plans.landed", { count: landed.length })}
        </Button>
      )}
    </section>
  );
}

const isLanded = ({ report }: PlanCard) => report.state === "landed";

const PlanView = ({ plan: { id, report, project, attention } }: { plan: PlanCard }) => (
  <article class={`card ${attention ?? ""}`}>
    <div class="meta">
      <span class="name">
        <Workflow /> {t("plan")} · {visible(project)}
      </span>
      {attention && <span class="attention">{t(`attention.${attention}`)}</span>}
    </div>
    <a href={planPath(id)} data-plan={report.plan}>
      {visible(report.plan)}
    </a>
    <Meter tasks={report.tasks} />
    <div class="status">
      <StateOfPlan plan={report} />
      <span class="muted">{progressOf(report)}</span>
    </div>
  </article>
);

export function PlanLink({ work }: { work: Work }) {
  const plan = plans.value.get(work.plan ?? "");
  if (!plan) return null;
  return (
    <a class="plan-link" href={planPath(plan.id)} draggable={false}>
      <Workflow /> {t("plan.named", { name: plan.report.plan })}
    </a>
  );
}
