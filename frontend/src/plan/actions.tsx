// What a person can do to a plan and its tasks, with the question that comes before each.
import { useSignal } from "@preact/signals";
import { askToFill } from "../dialogs/Blanks";
import { type Close, Dialog, showDialog } from "../dialogs/Dialog";
import { askToConfirm } from "../dialogs/Questions";
import { Checkbox } from "../parts/Controls";
import { Callout, Ticks } from "../parts/States";
import { cardNamed, setting } from "../state/board";
import { give } from "../state/orders";
import { pathOf } from "../state/place";
import type { Changes } from "../state/remedies";
import type { PlanCard, PlanTaskReport, Verb } from "../state/types";
import { t, visible } from "../words";
import { isSettled, TaskState } from "./States";

const WAYS = ["merge", "squash", "push", "pr"] as const;

export async function beginOnPlan(plan: PlanCard, verb: Verb, given: Changes = {}) {
  const answer = await ask(plan, verb, given);
  if (answer) await give({ ...given, ...answer, verb, plan: plan.id });
}

async function ask(plan: PlanCard, verb: Verb, given: Changes): Promise<Changes | undefined> {
  if (verb === "plan_land") {
    return showDialog<Changes>((close) => <Land {...{ plan, given, close }} />);
  }
  if (verb === "plan_resume" && plan.is_out_of_money && !given.max_cost) {
    return askToFill(t("remedy.max_cost"), ["max_cost"]);
  }
  if (verb !== "plan_skip") return {};
  const title = t("plan.skip.title", { title: given.task ?? "" });
  return (await askToConfirm(title, t("plan.skip.hint"), t("do.plan_skip"))) && {};
}

/** Returns the page of a plan's task, which has one only once it has started. */
export function pathOfTask({ id }: PlanTaskReport) {
  const card = id && cardNamed(`task:${id}`);
  return card && pathOf(card);
}

export async function openTask(plan: PlanCard, name: string) {
  const task = plan.report.tasks.find((each) => each.task === name);
  const path = task && pathOfTask(task);
  if (path) location.hash = path;
  else if (task && (await showDialog<true>((close) => <Unstarted {...{ plan, task, close }} />))) {
    await give({ verb: "plan_skip", plan: plan.id, task: name });
  }
}

type UnstartedProps = { plan: PlanCard; task: PlanTaskReport; close: Close<true> };

function Unstarted({ plan, task, close }: UnstartedProps) {
  const canSkip = !isSettled(task) && plan.report.state !== "landed";
  const skip = { label: t("do.plan_skip"), run: () => close(true) };
  return (
    <Dialog title={visible(task.title)} close={close} action={canSkip ? skip : undefined} isOver>
      <div class="facts">
        <TaskState state={task.state} />
        <code>{task.task}</code>
        {task.after.length > 0 && <span>{t("plan.after", { tasks: task.after.join(", ") })}</span>}
      </div>
      {task.reason && (
        <p>
          <Ticks text={task.reason} />
        </p>
      )}
      {canSkip && <small>{t("plan.skip.hint")}</small>}
    </Dialog>
  );
}

function Land({ plan, given, close }: { plan: PlanCard; given: Changes; close: Close<Changes> }) {
  const way = useSignal<(typeof WAYS)[number]>(
    (["pr", "push", "squash"] as const).find((each) => given[each]) ?? "merge",
  );
  const draft = useSignal(!!given.draft);
  const ways = WAYS.filter((each) => each !== "pr" || given.pr || setting.value?.forge);
  const left = plan.report.tasks.filter((each) => !isSettled(each)).length;
  const [action, names] = [
    t("do.plan_land"),
    { base: plan.report.base ?? "", branch: plan.report.branch },
  ];
  const run = () =>
    close({
      squash: way.value === "squash",
      push: way.value === "push",
      pr: way.value === "pr",
      draft: way.value === "pr" && draft.value,
      anyway: left > 0,
    });
  return (
    <Dialog
      title={t("plan.land.title", { title: plan.report.plan })}
      close={close}
      action={{ label: left ? t("anyway", { action }) : action, run }}
    >
      {left > 0 && <Callout tone="warn" title={t("plan.land.left", { count: left })} />}
      {given.drop_checks?.map((check) => (
        <Callout key={check} tone="warn" title={t("plan.land.without")}>
          <code>{visible(check)}</code>
        </Callout>
      ))}
      <fieldset>
        {ways.map((each) => (
          <label key={each} class="checkbox">
            <input
              type="radio"
              name="way"
              checked={way.value === each}
              onChange={() => {
                way.value = each;
              }}
            />
            {t(`plan.land.${each}`, names)}
          </label>
        ))}
      </fieldset>
      {way.value === "pr" && <Checkbox of={draft} label={t("pull.open.draft")} />}
    </Dialog>
  );
}
