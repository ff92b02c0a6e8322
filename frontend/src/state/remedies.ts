// Which of an error's remedies the page can carry out, and the command for each of the others.
import type { Order, Problem, Remedy, Verb } from "./types";

export type Changes = Omit<Order, "verb">;
type Field = keyof Changes;
type Values = NonNullable<Remedy["arguments"]>;

/** The fields whose value a remedy may leave to the person. */
const ASKABLE = [
  "prompt",
  "checks",
  "hidden_checks",
  "key",
  "to",
  "folder",
  "handoff_dir",
  "base",
  "message",
  "max_steps",
  "timeout",
  "max_cost",
] as const satisfies Field[];
export type Askable = (typeof ASKABLE)[number];

/** An order, and the fields that the person must fill in before it is given. */
export type Unfilled = { order: Order; blanks: Askable[] };

const CHOICES: Field[] = [
  "agent",
  "permissions",
  "checks",
  "hidden_checks",
  "handoff_dir",
  "base",
  "baseline",
  "max_steps",
  "timeout",
  "refresh_settings",
  "this_branch",
  "owner",
];
const LANDING: Field[] = ["squash", "anyway", "message", ...CHOICES];
const PLANNING: [Field, ...Field[]] = ["file", "plan", "parallel", "max_cost", ...CHOICES];
const SENDING: Field[] = ["to", "key", "this_branch", "owner"];

/** The fields that count for each verb. A new order cannot do without the first. */
const FIELDS: Partial<Record<Verb, [Field, ...Field[]]>> = {
  run: ["prompt", "task", "folder", "worktree", ...CHOICES],
  continue: ["task", "prompt", "folder", "worktree", "fresh", ...CHOICES],
  retry: ["task", ...CHOICES],
  review: ["task", ...CHOICES],
  fix: ["task", ...CHOICES],
  check: ["task", ...CHOICES],
  land: ["task", "push", ...LANDING],
  pr_open: ["task", "draft", "anyway", "message", ...CHOICES],
  pr_follow: ["task", "merge", "squash", "max_cost", "owner"],
  undo: ["task", ...CHOICES],
  withdraw: ["task", "message"],
  accept: ["task"],
  stop: ["task"],
  close: ["task", "remove"],
  reopen: ["task"],
  preview: ["task", ...SENDING],
  send: ["task", ...SENDING],
  recall: ["task", "force"],
  tidy: ["task", "confirm_received"],
  take: ["offer"],
  decline: ["offer"],
  init: ["folder", "replace", "anyway"],
  issue_start: ["issue", "prompt", ...CHOICES],
  issue_review: ["issue", ...LANDING],
  issue_done: ["issue", ...LANDING],
  issue_reset: ["issue"],
  plan_preview: PLANNING,
  plan_run: PLANNING,
  plan_stop: ["plan"],
  plan_resume: ["plan", "max_cost"],
  plan_land: ["plan", "squash", "push", "pr", "draft", "anyway", "drop_checks"],
};

/** Errors whose cause passes, or is mended outside the page, after which the same order works. */
const WORTH_REPEATING = `
  interrupted bad_settings folder_unusable disk_full database_unavailable upgrade_waiting git system
  task_busy job_busy too_many_runs session_live agent_missing agent_broken bad_charter setup_failed
  wrong_branch operation_in_progress commit_failed git_locked base_dirty base_unsettled uncommittable
  push_failed worktree_in_use nothing_recognised not_proved carrier_failed bad_token missing_scope
  login_page forge_unreachable forge_refused merge_refused not_pushed offline rate_limited
`
  .trim()
  .split(/\s+/);

export const isRetry = (remedy: Remedy) => !remedy.verb && !remedy.command;

const isBlank = (value: Values[string]) => typeof value === "object" && !Array.isArray(value);

/** Returns the remedy as an order, if one says all of it. A retry's has only what it changes. */
export function orderFor(remedy: Remedy, failed?: Verb): Unfilled | null {
  const named = verbNamedBy(remedy);
  const verb = isRetry(remedy) ? failed : (named as Verb | undefined);
  if (!verb) return null;
  const [values, fields] = [fieldValues(remedy, verb), (FIELDS[verb] ?? []) as string[]];
  const isComplete = isRetry(remedy) ? !remedy.arguments?.fix : (fields[0] ?? "") in values;
  const given = Object.entries(values).filter(([, value]) => !isBlank(value));
  const blanks = ASKABLE.filter((name) => name in values && isBlank(values[name] ?? ""));
  const names = Object.keys(values);
  const fits = names.every((name) => fields.includes(name));
  if (!isComplete || !fits || given.length + blanks.length < names.length) return null;
  return { order: { verb, ...typed(Object.fromEntries(given)) }, blanks };
}

function verbNamedBy({ verb, arguments: given }: Remedy) {
  if (given?.fix) return "fix";
  if (verb === "land" && given?.pr) return "pr_open";
  return verb?.replace(/^task /, "").replaceAll(" ", "_");
}

/** Returns the remedy's arguments under the names that an order has for them. */
function fieldValues(remedy: Remedy, verb: Verb): Values {
  const { fix: _, keys, drop_check, ...values }: Values = remedy.arguments ?? {};
  if (remedy.task) values[remedy.verb?.startsWith("plan ") ? "plan" : "task"] = remedy.task;
  if (keys) values.key = keys;
  if (drop_check) values.drop_checks = drop_check;
  if (verb === "pr_open") delete values.pr;
  if (verb === "take" && values.issue) {
    values.offer = String(values.issue); // An offer that came through an issue goes by its number.
    delete values.issue;
  }
  return values;
}

/** Returns the values, which may all be text, in the types of their fields. */
export function typed({ ...values }: Values): Changes {
  for (const name of ["issue", "max_steps", "timeout", "max_cost"]) {
    if (name in values) values[name] = Number(values[name]);
  }
  for (const name of ["checks", "hidden_checks", "drop_checks"]) {
    if (name in values) values[name] = [values[name]].flat().map(String);
  }
  return values;
}

/** True if the same order may well work next time, and no remedy offers to repeat it. */
export const lacksPlainRetry = ({ kind, remedies }: Problem, failed: Verb) =>
  (failed === "preview" || WORTH_REPEATING.includes(kind)) &&
  !remedies.some((each) =>
    isRetry(each) ? !each.arguments : orderFor(each)?.order.verb === failed,
  );

/**
 * Returns each remedy with its line of the hint, which is "DOES: COMMAND". So only the server ever
 * quotes for a shell. A line has no remedy if that names a file which JSON cannot carry.
 */
export function remedyLines({ hint, advice, remedies }: Problem) {
  const left = [...remedies];
  return hint
    .slice(advice.length)
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const remedy = left[0] && line.startsWith(left[0].does) ? left.shift() : undefined;
      const isCommand = remedy && !isRetry(remedy);
      return { line, remedy, command: isCommand ? line.slice(`${remedy.does}: `.length) : null };
    });
}
