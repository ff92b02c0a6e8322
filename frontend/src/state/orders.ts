// Giving an order, waiting for its job, and asking the person for whatever that turns out to need.
import { effect, signal } from "@preact/signals";
import { askAnyway, askConsent, askPassphrase } from "../dialogs/Questions";
import { t } from "../words";
import { isAbout, jobs } from "./board";
import { type Draft, tagFor } from "./drafts";
import { api, ownProblem, problemOf } from "./server";
import { type Subject, subjectOfJob, subjectOfOrder } from "./subjects";
import type { Card, Job, Order, PlanCard, Problem, Report, Verb } from "./types";

export type Outcome<T> = { result: T; problem: null } | { result: null; problem: Problem };
export type Notice = {
  verb?: Verb;
  order?: Order;
  about?: Subject;
  problem: Problem | null;
  isQueued?: boolean;
};

export const NOTICE_MS = 5000;
// Their effect is plain to see, so success needs no notice.
const SELF_EVIDENT: Verb[] = [
  "run",
  "continue",
  "review",
  "fix",
  "retry",
  "withdraw",
  "adopt",
  "issue_start",
  "refresh",
  "plan_resume",
  "plan_skip",
  "plan_stop",
];

/** Jobs that a dialog or a form is showing, which the corner therefore does not. */
export const claimed = signal<string[]>([]);
export const notices = signal<Notice[]>([]);
const posting = signal<Order[]>([]);

/** True if the task's card says how this is going, or that it was stopped. */
export const showsOnCard = (verb: Verb, problem: Problem | null) =>
  verb === "pr_follow" && (!problem || problem.kind === "interrupted");

export const jobOn = (card: Card) =>
  jobs.value.find((job) => !job.ended && !holdsNothingUp(job) && isAbout(job, card));

/** Once the following has begun, the task can be continued or handed over as usual. */
const holdsNothingUp = ({ verb, step_count }: Job) =>
  verb === "preview" || (verb === "pr_follow" && step_count > 0);

/** True if the card has a job, or an order for one that the server has not answered yet. */
export const isBusy = (card: Card, verb?: Verb) =>
  posting.value.some((order) => isFor(order, card)) ||
  (verb === "stop"
    ? jobs.value.some((job) => !job.ended && job.verb === verb && isAbout(job, card))
    : jobOn(card) !== undefined);

export const isPlanBusy = ({ id }: PlanCard, verb: Verb) =>
  posting.value.some((order) => order.verb === verb && order.plan === id) ||
  jobs.value.some((job) => !job.ended && job.verb === verb && job.subject === `plan:${id}`);

export const cancel = (job: Job) => api("POST", `jobs/${job.id}/cancel`).catch(() => {});
export const dismiss = (job: Job) => api("DELETE", `jobs/${job.id}`).catch(() => {});

/** Carries out an order that has no dialog. Its progress and its failure show in the corner. */
export async function give<T>(order: Order): Promise<T | null> {
  const about = subjectOfOrder(order); // Now, as its card may be gone afterwards.
  const { result, problem } = await perform<T>(order);
  if (showsOnCard(order.verb, problem)) return result;
  if (problem?.kind !== "declined" && (problem || !SELF_EVIDENT.includes(order.verb))) {
    const isQueued =
      order.verb === "issue_done" && !!(result as Report | null)?.pull_request?.queued;
    notify({ verb: order.verb, order, about, problem, isQueued });
  }
  return result;
}

/** Shows a toast, in place of any earlier failure on the same subject. */
export function notify(given: Notice) {
  const about = given.about ?? (given.order && subjectOfOrder(given.order));
  const notice = { ...given, about: about ?? { key: given.problem?.kind ?? "" } };
  forgetFailures(notice.about.key);
  notices.value = [...notices.value, notice];
  if (!notice.problem) setTimeout(() => forget(notice), NOTICE_MS);
}

/** Takes away the toasts of a subject's failures: its notices, and its jobs that are `among` these. */
export function forgetFailures(key: string, among = jobs.value) {
  notices.value = notices.value.filter((each) => !(each.problem && each.about?.key === key));
  const failed = among.filter((job) => job.problem && subjectOfJob(job).key === key);
  claimed.value = [...new Set([...claimed.value, ...failed.map((job) => job.id)])];
}

export function forget(notice: Notice) {
  notices.value = notices.value.filter((each) => each !== notice);
}

type Form = { drafts: Draft[]; onJob: (id: string) => void };

export async function perform<T>(order: Order, form?: Form): Promise<Outcome<T>> {
  let job: Job;
  try {
    job = await ended(await post({ ...order, tag: form && tagFor(form.drafts) }, form?.onJob));
  } catch (error) {
    return { result: null, problem: problemOf(error) };
  }
  claimed.value = [...claimed.value, job.id];
  void dismiss(job);
  if (!job.problem) return { result: job.result as T, problem: null };
  const mended = await mend(order, job.problem);
  if (mended === false) {
    return { result: null, problem: ownProblem("declined", t("declined")) };
  }
  return mended ? perform(mended, form) : { result: null, problem: job.problem };
}

async function post(order: Order, onJob?: (id: string) => void) {
  if (order.verb !== "preview") forgetFailures(subjectOfOrder(order).key);
  posting.value = [...posting.value, order];
  try {
    const { id } = await api<Job>("POST", "jobs", order);
    if (onJob) claimed.value = [...claimed.value, id];
    onJob?.(id);
    return await until(() => jobs.value.find((job) => job.id === id));
  } finally {
    posting.value = posting.value.filter((each) => each !== order);
  }
}

/** Waits for the job's end. A job that vanishes was dismissed on another page, or replaced. */
const ended = (known: Job) =>
  until(() => {
    const job = jobs.value.find((each) => each.id === known.id);
    const problem = ownProblem("declined", t("job.gone"));
    return job ? (job.ended ? job : undefined) : { ...known, problem };
  });

function until<T>(look: () => T | undefined) {
  return new Promise<T>((resolve) => {
    effect(function () {
      const found = look();
      if (found === undefined) return;
      resolve(found);
      this.dispose();
    });
  });
}

/** Asks for what the order lacked. Returns the new order, false if refused, or null if none helps. */
async function mend(order: Order, problem: Problem): Promise<Order | false | null> {
  const { kind } = problem;
  if (
    kind === "untrusted_commands" ||
    kind === "secret_in_source" ||
    kind === "unconfirmed_keys" ||
    kind === "unapproved_text"
  ) {
    const accepted = [...(order.accepted ?? []), problem.message];
    return (await askConsent(kind, problem.message)) && { ...order, accepted };
  }
  // The dialog that lands a plan has asked this already.
  if (problem.kind === "not_done" && !order.anyway && order.verb !== "plan_land") {
    return (await askAnyway(order.verb, problem.message)) ? { ...order, anyway: true } : false;
  }
  const isLookingInside = order.verb === "preview" && order.offer; // That has its own button.
  if (problem.kind === "passphrase_needed" && !isLookingInside) {
    const passphrase = await askPassphrase(problem.message);
    return passphrase ? { ...order, passphrase } : false;
  }
  return null;
}

const isFor = (order: Order, card: Card) =>
  (order.task !== undefined && [card.work?.id, card.work?.handle].includes(order.task)) ||
  (order.issue !== undefined && order.issue === card.issue?.number) ||
  (order.offer !== undefined && order.verb !== "preview" && order.offer === card.handover?.offer);
