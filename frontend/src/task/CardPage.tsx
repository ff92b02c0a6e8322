import { GitBranch, SearchX } from "lucide-preact";
import { BackLink } from "../parts/BackLink";
import {
  HandoverBadge,
  HoldsBadge,
  HostBadge,
  RewrittenBadge,
  SendersBadge,
  VerdictBadge,
  WorkState,
} from "../parts/Badges";
import { Markdown } from "../parts/Markdown";
import { OfferContents } from "../parts/OfferContents";
import { Outside } from "../parts/Outside";
import { PullLine } from "../parts/Pull";
import { Blank, Callout, Failure, OnceLoaded } from "../parts/States";
import { PlanLink } from "../plan/PlanList";
import { SessionPage } from "../session/SessionPage";
import { cardNamed } from "../state/board";
import { type Loaded, useLoaded } from "../state/hooks";
import { taskPath } from "../state/place";
import { AGENTS, type Card, type Issue, type Report, type Work } from "../state/types";
import { isFollowed, isHeld } from "../state/work";
import { dollars, t, visible } from "../words";
import { Actions } from "./Actions";
import { Composer } from "./Composer";
import { DiffTab } from "./DiffTab";
import { HandoffTab } from "./HandoffTab";
import { HoldsTab } from "./HoldsTab";
import { PullTab } from "./PullTab";
import { SessionsTab } from "./SessionsTab";
import { Timeline } from "./Timeline";
import { VerdictTab } from "./VerdictTab";

const TABS = [
  "timeline",
  "verdict",
  "holds",
  "diff",
  "handoff",
  "sessions",
  "issue",
  "pull",
] as const;

export function CardPage({ name, tab }: { name: string; tab?: string }) {
  const card = cardNamed(name);
  if (!card) {
    return (
      <Blank icon={SearchX} title={t(name.startsWith("offer:") ? "offer.gone" : "task.missing")}>
        <a href="#/">{t("board")}</a>
      </Blank>
    );
  }
  if (card.session) return <SessionPage card={card} session={card.session} />;
  if (card.work) {
    const chosen = TABS.find((each) => each === tab) ?? "timeline";
    return <TaskPage card={card} work={card.work} tab={chosen} />;
  }
  return (
    <>
      <Heading card={card} />
      <div class="scroller">
        <div class="sheet">
          {card.issue && <IssueText number={card.issue.number} />}
          {card.pull && <PullTab pull={card.pull} />}
          {card.handover?.offer && <OfferContents offer={card.handover.offer} />}
        </div>
      </div>
    </>
  );
}

function TaskPage({ card, work, tab }: { card: Card; work: Work; tab: (typeof TABS)[number] }) {
  const [path, version] = [`tasks/${work.id}`, JSON.stringify(work)];
  // With the tab, as edits to the folder outdate a verdict and tell nobody.
  const report = useLoaded<Report>(path, version + tab);
  const absent = [
    !card.issue && "issue",
    !card.pull && "pull",
    !isHeld(work) && tab !== "holds" && "holds",
  ];
  return (
    <>
      <Heading card={card} report={report}>
        <nav>
          {TABS.filter((each) => !absent.includes(each)).map((each) => (
            <a
              key={each}
              href={`${taskPath(work.handle)}/${each}`}
              aria-current={each === tab ? "page" : undefined}
            >
              {t(`tab.${each}`)}
            </a>
          ))}
        </nav>
      </Heading>
      {tab === "timeline" ? (
        <Timeline path={path} task={work.id} />
      ) : (
        <section key={tab} class="scroller" aria-label={t(`tab.${tab}`)}>
          <div class="sheet">
            {tab === "verdict" && <VerdictTab path={path} version={version} report={report} />}
            {tab === "holds" && <HoldsTab card={card} report={report} />}
            {tab === "issue" && card.issue && <IssueText number={card.issue.number} />}
            {tab === "pull" && card.pull && <PullTab pull={card.pull} />}
            {tab === "diff" && <DiffTab path={path} version={version} />}
            {tab === "handoff" && <HandoffTab path={path} version={version} />}
            {tab === "sessions" && <SessionsTab path={path} version={version} report={report} />}
          </div>
        </section>
      )}
      {work.task_state === "active" && <Composer work={work} report={report.value} />}
    </>
  );
}

type HeadingProps = { card: Card; report?: Loaded<Report>; children?: preact.ComponentChildren };

function Heading({ card, report, children }: HeadingProps) {
  const { work, issue, handover } = card;
  const isReasonInCause = work?.needs_you && !work.question && !report?.value?.problem;
  return (
    <header class="heading">
      <div class="title">
        <BackLink />
        <h1>{visible(card.title)}</h1>
        <Actions card={card} />
      </div>
      <div class="facts">
        {work && <WorkState work={work} />}
        {work?.verdict && <VerdictBadge verdict={work.verdict} />}
        {work && <HoldsBadge work={work} />}
        {work && <RewrittenBadge work={work} />}
        {work && <HostBadge work={work} />}
        {report?.value?.senders_verdict && <SendersBadge {...report.value.senders_verdict} />}
        {handover && <HandoverBadge handover={handover} />}
        {issue && <Outside href={issue.url}>#{issue.number}</Outside>}
        {card.pull && <PullLine pull={card.pull} />}
        {issue?.assignees.map((name) => (
          <span key={name}>{t("assignee", { name })}</span>
        ))}
        {work && <PlanLink work={work} />}
        {work && <span>{AGENTS[work.agent]}</span>}
        {work && <code title={report?.value?.folder}>{work.task}</code>}
        {work && work.handle !== work.task && <code>{work.id}</code>}
        {report?.value?.branch && (
          <span>
            <GitBranch /> {report.value.branch}
          </span>
        )}
        {work && <Totals work={work} />}
      </div>
      {handover?.reason && !isReasonInCause && <Callout tone="info" title={handover.reason} />}
      {work?.remote?.waits_for && <Callout tone="info" title={work.remote.waits_for} />}
      {work && isFollowed(work) && work.follow?.message && (
        <Callout tone="info" title={work.follow.message} />
      )}
      {work && report?.value && <Causes work={work} report={report.value} />}
      {children}
    </header>
  );
}

const Totals = ({ work: { size, cost_usd, is_pushed, state } }: { work: Work }) => (
  <>
    {is_pushed && state !== "idle" && <span>{t("task.pushed")}</span>}
    {size && <span>{size.files ? t("task.size", size) : t("task.unchanged")}</span>}
    {cost_usd !== null && <span title={t("runs.total")}>{dollars(cost_usd)}</span>}
  </>
);

/** Why the task needs a person. A question is left to the composer, where it is answered. */
function Causes({
  work,
  report: { problem, findings, needs_you },
}: {
  work: Work;
  report: Report;
}) {
  const outdated = findings.find((each) => each.kind === "tree_changed");
  const cause = !problem && !work.question && needs_you;
  const isSaid = cause && work.verdict === "stale" && work.state === "done";
  return (
    <>
      {outdated && !isSaid && <Callout tone="warn" title={outdated.message} />}
      {cause && <Callout tone={work.state === "rejected" ? "bad" : "warn"} title={cause} />}
      {problem && <Failure problem={problem} isAlert={false} />}
    </>
  );
}

const IssueText = ({ number }: { number: number }) => (
  <OnceLoaded of={useLoaded<Issue>(`issues/${number}`, number)}>
    {({ body }) => <Markdown text={body.trim() || t("issue.empty")} />}
  </OnceLoaded>
);
