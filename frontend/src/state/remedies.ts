// Which of an error's remedies the page can carry out, and the command for each of the others.
import type { Order, Problem, Remedy, Verb } from "./types";

export type Changes = Omit<Order, "verb">;
type Field = keyof Changes;

const CHOICES: Field[] = ["agent", "permissions", "checks"];

/** The fields that count for each verb. A new order cannot do without the first. */
const FIELDS: Partial<Record<Verb, [Field, ...Field[]]>> = {
  run: ["prompt", "task", "folder", "worktree", ...CHOICES],
  continue: ["task", "prompt", "worktree", ...CHOICES],
  review: ["task", ...CHOICES],
  fix: ["task", ...CHOICES],
  check: ["task", "checks"],
  land: ["task", "squash", "anyway", ...CHOICES],
  withdraw: ["task", "message"],
  accept: ["task"],
  stop: ["task"],
  close: ["task"],
  reopen: ["task"],
  send: ["task"],
  recall: ["task"],
  tidy: ["task"],
  take: ["offer"],
  decline: ["offer"],
  issue_start: ["issue", "prompt", ...CHOICES],
  issue_review: ["issue", "anyway", ...CHOICES],
  issue_done: ["issue", "squash", "anyway", ...CHOICES],
  issue_reset: ["issue"],
};

export const isRetry = (remedy: Remedy) => !remedy.verb && !remedy.command;

/** Returns the remedy as an order, if one says all of it. A retry's has only what it changes. */
export function orderFor(remedy: Remedy, failed?: Verb): Order | null {
  const given = { ...remedy.arguments, ...(remedy.task && { task: remedy.task }) };
  const { fix, ...values }: NonNullable<Remedy["arguments"]> = given;
  const named = fix ? "fix" : remedy.verb?.replace(/^task /, "").replaceAll(" ", "_");
  const verb = isRetry(remedy) ? failed : (named as Verb | undefined);
  if (!verb) return null;
  if (verb === "take" && values.issue) {
    values.offer = String(values.issue); // An offer that came through an issue goes by its number.
    delete values.issue;
  }
  const fields: string[] = FIELDS[verb] ?? [];
  const isComplete = isRetry(remedy) ? !fix : (fields[0] ?? "") in values;
  const fits = Object.entries(values).every(
    ([name, value]) => fields.includes(name) && (typeof value !== "object" || Array.isArray(value)),
  );
  if (!isComplete || !fits) return null;
  if (values.issue) values.issue = Number(values.issue);
  if (values.checks) values.checks = [values.checks].flat().map(String);
  return { verb, ...values };
}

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
