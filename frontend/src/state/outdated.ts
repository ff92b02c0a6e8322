// Takes a failure's toast away once its cause has passed.
import { effect } from "@preact/signals";
import { cardNamed, jobs } from "./board";
import { dismiss, forget, forgetFailures, NOTICE_MS, type Notice, notices } from "./orders";
import { link } from "./server";
import { subjectOfJob } from "./subjects";
import type { Verb } from "./types";

const LINK_PROBLEMS = ["offline", "no_token"];
const FOR_CLOSED_TASKS: Verb[] = ["undo", "reopen", "issue_start", "issue_done", "issue_reset"];

export function forgetOutdatedNotices() {
  onReconnecting();
  onAnotherJob();
  onClosing();
  onJobOfClosedTask();
}

function onReconnecting() {
  effect(() => {
    if (link.value !== "online") return;
    for (const notice of notices.peek()) {
      if (LINK_PROBLEMS.includes(notice.problem?.kind ?? "")) forget(notice);
    }
  });
}

/** A new job on the same card, from any page, will have an outcome of its own. */
function onAnotherJob() {
  let known = new Set<string>();
  jobs.subscribe((all) => {
    for (const job of all.filter(({ id, verb }) => !known.has(id) && verb !== "preview")) {
      const earlier = all.filter((other) => other.started < job.started);
      forgetFailures(subjectOfJob(job).key, earlier);
    }
    known = new Set(all.map(({ id }) => id));
  });
}

/** The task may be landed or closed on the command line, which makes no job. */
function onClosing() {
  const onOpenTasks = new WeakSet<Notice>();
  effect(() => {
    for (const notice of notices.value) {
      const work = notice.about && cardNamed(notice.about.key)?.work;
      if (work?.task_state === "active") onOpenTasks.add(notice);
      // Not at once: the job that failed may itself have closed the task, just before.
      else if (onOpenTasks.delete(notice)) setTimeout(() => forget(notice), NOTICE_MS);
    }
  });
}

/** The same for a job that failed while no page waited for it, as across a reload. */
function onJobOfClosedTask() {
  effect(() => {
    for (const job of jobs.value) {
      if (!job.problem || FOR_CLOSED_TASKS.includes(job.verb)) continue;
      const work = cardNamed(subjectOfJob(job).key)?.work;
      if (work?.task_state === "closed") setTimeout(() => dismiss(job), NOTICE_MS);
    }
  });
}
