// Empty, loading, under way and failed.
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Loaded, Ordering } from "../state/hooks";
import { cancel } from "../state/orders";
import type { Job, Problem } from "../state/types";
import { t, visible } from "../words";
import { titleOf, withoutErrno } from "../words/problems";
import { Button } from "./Controls";
import { Remedies, type Retry } from "./Remedies";

export type Tone = "good" | "warn" | "bad" | "info";

const ICONS = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert, info: Info };

type CalloutProps = { tone: Tone; title: string; isAlert?: boolean; children?: ComponentChildren };

export function Callout({ tone, title, isAlert, children }: CalloutProps) {
  const Icon = ICONS[tone];
  return (
    <div class={`callout ${tone}`} role={isAlert ? "alert" : undefined}>
      <Icon />
      <div>
        <strong>
          <Ticks text={title} />
        </strong>
        {children && <div>{children}</div>}
      </div>
    </div>
  );
}

type FailureProps = { problem: Problem; retry?: Retry; isAlert?: boolean };

/** Says what happened in the page's language, with Onward's own detail below. */
export const Failure = ({ problem, retry, isAlert = true }: FailureProps) => (
  <Callout tone="bad" title={titleOf(problem) ?? problem.message} isAlert={isAlert}>
    {titleOf(problem) && <Detail problem={problem} />}
    <Remedies problem={problem} retry={retry} />
  </Callout>
);

/** The same words, for a box that has a title of its own. */
export const Explanation = ({ problem }: { problem: Problem }) => (
  <>
    {titleOf(problem) && <p>{titleOf(problem)}</p>}
    <Detail problem={problem} />
  </>
);

const Detail = ({ problem }: { problem: Problem }) => (
  <p>
    <Ticks text={withoutErrno(problem.message)} />
  </p>
);

/** Text in which `backticks` mark a command. */
export const Ticks = ({ text }: { text: string }) => (
  <>
    {visible(text)
      .split(/`([^`\n]+)`/)
      .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
  </>
);

type BlankProps = { icon: LucideIcon; title?: string; children?: ComponentChildren };

export const Blank = ({ icon: Icon, title, children }: BlankProps) => (
  <div class="blank">
    <Icon />
    {title && <h2>{title}</h2>}
    <div>{children}</div>
  </div>
);

export const Skeleton = () => (
  <div class="skeleton" role="status" aria-label={t("loading")}>
    <i />
    <i />
    <i />
  </div>
);

type OnceProps<T> = { of: Loaded<T>; children: (value: T) => ComponentChildren };

export function OnceLoaded<T>({ of, children }: OnceProps<T>) {
  if (of.problem) return <Failure problem={of.problem} />;
  return of.value ? children(of.value) : <Skeleton />;
}

export const Progress = ({ job }: { job?: Job }) => (
  <div class="progress" role="status">
    <span>{visible(job?.steps.at(-1)?.[1] ?? t("job.starting"))}</span>
    {job?.share == null ? <progress key="unknown" /> : <progress value={job.share} />}
  </div>
);

const Interruptible = ({ job }: { job?: Job }) => (
  <div class="interruptible">
    <Progress job={job} />
    {job && job.verb !== "preview" && (
      <Button onClick={() => cancel(job)}>{t("job.cancel")}</Button>
    )}
  </div>
);

/** `again` submits the form once more, with what a remedy changes. */
export function OrderState({ of, again }: { of: Ordering; again?: Retry["run"] }) {
  if (of.isPending) return <Interruptible job={of.job} />;
  if (!of.failed) return null;
  const { verb, problem } = of.failed;
  return <Failure problem={problem} retry={again && { verb, run: again }} />;
}

export const Lines = ({ lines }: { lines: string[] }) => (
  <ul class="lines">
    {lines.map((line) => (
      <li key={line}>
        <Ticks text={line} />
      </li>
    ))}
  </ul>
);
