// What the server pushes. The page keeps nothing else of the work, so a reload loses none of it.
import { batch, computed, signal } from "@preact/signals";
import { pathOf, planPath } from "./place";
import { follow, link, type Pushed, verifyServer } from "./server";
import type { Card, Job, Listed, News, PlanCard, Problem, Setting } from "./types";

export const cards = signal<Map<string, Card> | null>(null);
/** By id, oldest first. */
export const plans = signal(new Map<string, PlanCard>());
export const setting = signal<Setting | null>(null);
export const terminals = signal<Listed[]>([]);
export const jobs = signal<Job[]>([]);
export const failure = signal<Problem | null>(null);

/** The title and the page of all that needs a person. A plan does not count beside its task. */
export const needed = computed(() => [
  ...[...plans.value.values()]
    .filter(
      ({ attention, report }) =>
        attention === "needed" && report.state !== "needs_you" && report.state !== "running",
    )
    .map(({ id, report }) => ({ title: report.plan, path: planPath(id) })),
  ...[...(cards.value?.values() ?? [])]
    .filter((card) => card.attention === "needed")
    .map((card) => ({ title: card.title, path: pathOf(card) })),
]);

/** A name means the latest plan that has it. */
export const planNamed = (name: string) =>
  plans.value.get(name) ??
  [...plans.value.values()].reverse().find((it) => it.report.plan === name);

/** A task that has an issue is on the card. A task is also found by its id, or its offer's. */
export const cardNamed = (key: string) =>
  cards.value?.get(key) ??
  [...(cards.value?.values() ?? [])].find(({ work, former_keys }) =>
    [`task:${work?.handle}`, `task:${work?.id}`, ...former_keys].includes(key),
  );

export const isAbout = (job: Job, card: Card) =>
  job.task_id
    ? job.task_id === card.work?.id
    : [card.key, `task:${card.work?.handle}`, `offer:${card.handover?.offer}`].includes(
        job.subject,
      );

export function followBoard(opened: (socket: WebSocket) => void) {
  let isFirst = true;
  follow("feed", {
    before: verifyServer,
    opened,
    received(data) {
      takeIn(JSON.parse(data as string), isFirst);
      isFirst = false;
    },
    closed() {
      isFirst = true;
      link.value = "offline";
      return true;
    },
  });
}

function takeIn(news: Pushed<News>, isFirst: boolean) {
  batch(() => {
    failure.value = news.error ?? null;
    setting.value = news.setting ?? setting.value;
    terminals.value = news.terminals ?? terminals.value;
    jobs.value = news.jobs ?? jobs.value;
    if (news.plans) takeInPlans(news.plans, news.plan_ids ?? []);
    if (!news.cards) return;
    const known = new Map(isFirst ? [] : cards.value);
    for (const card of news.cards) known.set(card.key, card);
    for (const key of news.gone ?? []) known.delete(key);
    cards.value = known;
  });
}

function takeInPlans(changed: PlanCard[], ids: string[]) {
  const known = new Map([...plans.value, ...changed.map((plan) => [plan.id, plan] as const)]);
  plans.value = new Map(ids.map((id) => [id, known.get(id) as PlanCard]));
}
