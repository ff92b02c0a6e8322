// Starting a plan. Its dry run comes first, so that a person sees what was read.
import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { type Close, Dialog, showDialog } from "../dialogs/Dialog";
import {
  AgentField,
  Button,
  bound,
  Checkbox,
  ChecksField,
  PermissionsField,
} from "../parts/Controls";
import { Callout, OrderState } from "../parts/States";
import { setting } from "../state/board";
import { draft } from "../state/drafts";
import { useOrder } from "../state/hooks";
import { planPath } from "../state/place";
import type { Changes } from "../state/remedies";
import type { PlanPreview, PlanReport, Setting } from "../state/types";
import { number, t, visible } from "../words";
import { Graph } from "./Graph";

export async function newPlan() {
  const here = setting.peek();
  const plan = await (here && showDialog<string>((close) => <Start {...{ close, here }} />));
  if (plan) location.hash = planPath(plan);
}

function Start({ close, here }: { close: Close<string>; here: Setting }) {
  const [form, reading, starting] = [
    useForm(here),
    useOrder<PlanPreview>(),
    useOrder<PlanReport>(),
  ];
  const read = useSignal<PlanPreview | null>(null);
  const order = read.value ? starting : reading;

  async function preview(changes?: Changes) {
    read.value = await reading.submit({ verb: "plan_preview", ...form.values(), ...changes });
  }

  async function start(changes?: Changes) {
    const started = await starting.submit({ verb: "plan_run", ...form.values(), ...changes });
    if (started) close(started.id ?? started.plan);
  }

  function back() {
    read.value = null;
    starting.forgetFailure();
  }

  const run = read.value ? start : preview;
  return (
    <Dialog
      title={t("do.plan_run")}
      close={close}
      isPending={order.isPending}
      action={{ label: t(read.value ? "form.start" : "do.plan_preview"), run }}
      extra={
        read.value && (
          <Button disabled={order.isPending} onClick={back}>
            {t("plan.back")}
          </Button>
        )
      }
    >
      {(order.isPending || order.failed) && (
        <InView key={order.isPending}>
          <OrderState of={order} again={run} />
        </InView>
      )}
      {read.value ? <DryRun {...read.value} /> : form.fields}
    </Dialog>
  );
}

/** The form and the graph can be longer than the dialog, and would hide progress or an error. */
function InView({ children }: { children: preact.ComponentChildren }) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => void element.current?.scrollIntoView({ block: "nearest" }), []);
  return <div ref={element}>{children}</div>;
}

function DryRun({ report: { tasks, branch }, notices }: PlanPreview) {
  const count = tasks.filter(({ state }) => state !== "ticked").length;
  return (
    <>
      <p role="status">
        {t("plan.read", {
          count: number(count),
          all: number(tasks.length),
          branch: visible(branch),
        })}
      </p>
      {notices.map((notice) => (
        <Callout key={notice} tone="warn" title={notice} />
      ))}
      <Graph tasks={tasks} />
    </>
  );
}

function useForm(here: Setting) {
  const [file, checks] = [draft("plan.file").text, draft("checks").text];
  const [name, parallel, maxCost] = [useSignal(""), useSignal("2"), useSignal("")];
  const [agent, permissions] = [useSignal(here.agent), useSignal(here.permissions)];
  const review = useSignal(false);
  const values = (): Changes => ({
    file: file.value.trim(),
    plan: name.value.trim() || undefined,
    parallel: Number(parallel.value),
    max_cost: maxCost.value ? Number(maxCost.value) : undefined,
    review: review.value,
    agent: agent.value,
    permissions: permissions.value,
    checks: checks.value.split("\n").filter((line) => line.trim()),
  });
  const fields = (
    <>
      <label>
        {t("plan.form.file")}
        <input required class="mono" placeholder="PLAN.md" autocapitalize="off" {...bound(file)} />
        <small>{t("plan.form.file.hint")}</small>
      </label>
      <ChecksField of={checks} />
      <div class="pair">
        <AgentField of={agent} />
        <PermissionsField of={permissions} />
        <label>
          {t("plan.form.parallel")}
          <input type="number" required min={1} {...bound(parallel)} />
        </label>
        <label>
          {t("plan.form.maxCost")}
          <input type="number" min={0.01} step="any" {...bound(maxCost)} />
        </label>
      </div>
      <label>
        {t("form.name")}
        <input placeholder={t("plan.form.name.hint")} {...bound(name)} />
      </label>
      <Checkbox of={review} label={t("plan.form.review")} />
    </>
  );
  return { values, fields };
}
