// What an order, a job or a toast is about.
import { cardNamed, cards, isAbout, planNamed } from "./board";
import type { Card, Job, Order } from "./types";

/** Subjects with the same `key` are the same. `name` is what a toast calls it. */
export type Subject = { key: string; name?: string };

const findCard = (test: (card: Card) => boolean) => [...(cards.value?.values() ?? [])].find(test);

export function subjectOfCard({ key, title, issue, work }: Card): Subject {
  const label = issue ? `#${issue.number}` : work?.task;
  return { key, name: label && label !== title ? `${label} · ${title}` : title };
}

export function subjectOfOrder({
  verb,
  plan,
  task,
  issue,
  offer,
  session,
  title,
  prompt,
}: Order): Subject {
  if (plan) return subjectOfPlan(plan);
  if (session) return cardOr(cardNamed(`session:${session}`), { key: `session:${session}` });
  if (offer)
    return cardOr(
      findCard((each) => each.handover?.offer === offer),
      { key: `offer:${offer}` },
    );
  if (issue) return named("issue", String(issue));
  if (task) return named("task", task);
  const name = title ?? prompt; // It has no card yet.
  return { key: name ? `${verb}:${name}` : verb, name };
}

export function subjectOfJob(job: Job): Subject {
  const [kind, name = ""] = job.subject.split(/:(.*)/);
  if (kind === "plan") return subjectOfPlan(name);
  const other = { key: job.verb === "refresh" ? job.verb : job.subject };
  const card = findCard((each) => isAbout(job, each));
  return cardOr(card, kind === "task" || kind === "issue" ? named(kind, name) : other);
}

function subjectOfPlan(name: string): Subject {
  const plan = planNamed(name);
  return { key: `plan:${plan?.id ?? name}`, name: plan?.report.plan ?? name };
}

function named(kind: "task" | "issue", name: string) {
  const key = `${kind}:${name}`;
  return cardOr(cardNamed(key), { key, name: kind === "issue" ? `#${name}` : name });
}

const cardOr = (card: Card | undefined, other: Subject) => (card ? subjectOfCard(card) : other);
