import { type Signal, useSignal } from "@preact/signals";
import { Check, Scale, X } from "lucide-preact";
import { sendersVerdict, VERDICTS, VerdictBadge } from "../parts/Badges";
import { bound } from "../parts/Controls";
import { Blank, Callout, Lines, OnceLoaded, Ticks } from "../parts/States";
import { type Loaded, useLoaded } from "../state/hooks";
import {
  AGENTS,
  type Comparison,
  type CrossingReport,
  type Finding,
  type Judgement,
  type LogEntry,
  type Report,
  type ReviewReport,
} from "../state/types";
import { dateTime, t, visible } from "../words";
import { TestResults } from "./TestResults";

export type Judged = LogEntry & { verdict: Judgement };
type Props = { path: string; version: string; report: Loaded<Report> };

const isJudged = (entry: LogEntry): entry is Judged => entry.kind === "verdict";

export function VerdictTab({ path, version, report }: Props) {
  const log = useLoaded<LogEntry[]>(`${path}/log`, version);
  return (
    <OnceLoaded of={report}>
      {(loaded) => (
        <OnceLoaded of={log}>
          {(entries) => <Verdicts report={loaded} all={entries.filter(isJudged).reverse()} />}
        </OnceLoaded>
      )}
    </OnceLoaded>
  );
}

/** Shows the newest verdict, which comes first in `all`, until the person chooses another. */
function Verdicts({ report, all }: { report: Report; all: Judged[] }) {
  const chosen = useSignal("");
  const older = all.slice(1).find((each) => each.id === chosen.value);
  return (
    <>
      <VerdictMenu all={all} chosen={chosen} />
      {older ? (
        <>
          <Earlier entry={older} />
          <Remarks findings={older.notes ?? []} />
        </>
      ) : (
        <Latest report={report} entry={all[0]} />
      )}
    </>
  );
}

/** Lets the person choose among several verdicts. `chosen` is empty for the newest. */
export function VerdictMenu({ all, chosen }: { all: Judged[]; chosen: Signal<string> }) {
  if (all.length < 2) return null;
  return (
    <select aria-label={t("verdict.choose")} {...bound(chosen)}>
      {all.map((each, index) => (
        <option key={each.id} value={index ? each.id : ""}>
          {titleOf(each)}
        </option>
      ))}
    </select>
  );
}

function titleOf({ at, sender, verdict, occasion, step }: Judged) {
  const when =
    occasion === "check" || occasion === "landing" || occasion === "turn"
      ? t(`verdict.at.${occasion}`)
      : t("verdict.at.step", { step: step ?? 1 });
  const what = sender ? sendersVerdict(sender, verdict) : t(`verdict.${verdict}`);
  return [dateTime(new Date(at)), when, what].join(" · ");
}

/** A report has no verdict once the work has gone on, so the history's last one stands in. */
function Latest({ report, entry }: { report: Report; entry?: Judged }) {
  const { verdict, reason, work, review, findings } = report;
  return (
    <>
      {verdict && (
        <Callout tone={VERDICTS[verdict][1]} title={t(`verdict.${verdict}`)}>
          <Ticks text={reason ?? ""} />
        </Callout>
      )}
      {!verdict &&
        (entry ? <Earlier entry={entry} /> : <Blank icon={Scale}>{t("verdict.none")}</Blank>)}
      {work.summary && (
        <section>
          <h2>{t("verdict.summary")}</h2>
          <blockquote>{visible(work.summary)}</blockquote>
        </section>
      )}
      {verdict && <Evidence {...report} />}
      {review && <Review {...review} />}
      <Remarks findings={findings.filter((each) => each.kind !== "review")} />
    </>
  );
}

/** A verdict that does not count now: the work has gone on since, or it is the sender's. */
function Earlier({ entry }: { entry: Judged }) {
  const { sender, verdict, text } = entry;
  return (
    <>
      <Callout
        tone={sender ? "info" : VERDICTS[verdict][1]}
        title={
          sender
            ? sendersVerdict(sender, verdict)
            : t("verdict.earlier", { verdict: t(`verdict.${verdict}`) })
        }
      >
        <Ticks text={text} />
        {sender && <p>{t("verdict.senders.hint")}</p>}
      </Callout>
      <Evidence {...entry} />
    </>
  );
}

type EvidenceProps = Pick<LogEntry, "claims" | "checks" | "sender"> & {
  crossing?: CrossingReport | null;
};

export const Evidence = ({ claims = [], checks = [], crossing, sender }: EvidenceProps) => (
  <>
    {claims.length > 0 && <Claims claims={claims} />}
    {checks.length > 0 && <Checks checks={checks} title={t("verdict.checks") + whose(sender)} />}
    {crossing && <Crossing {...crossing} title={t("verdict.crossing") + whose(sender)} />}
  </>
);

const Crossing = ({ summary, rewritten, title }: CrossingReport & { title: string }) => (
  <section>
    <h2>{title}</h2>
    <p>
      <Ticks text={summary} />
    </p>
    <Lines lines={rewritten.map((name) => t("verdict.rewritten", { name }))} />
  </section>
);

const whose = (sender?: string | null) =>
  sender ? ` · ${t("verdict.elsewhere", { sender: visible(sender) })}` : "";

const Review = ({ agent, sender, summary, findings }: ReviewReport) => (
  <section>
    <h2>
      {(agent ? t("verdict.review", { agent: AGENTS[agent] }) : t("role.review")) + whose(sender)}
    </h2>
    <blockquote>{visible(summary)}</blockquote>
    <Lines lines={findings} />
  </section>
);

export const Remarks = ({ findings }: { findings: Finding[] }) =>
  findings.length > 0 && (
    <section>
      <h2>{t("verdict.findings")}</h2>
      <Lines lines={findings.map((each) => each.message)} />
    </section>
  );

const Claims = ({ claims }: Pick<Report, "claims">) => (
  <table class="claims">
    <thead>
      <tr>
        <th>{t("verdict.claim")}</th>
        <th>{t("verdict.evidence")}</th>
        <th>{t("tab.verdict")}</th>
      </tr>
    </thead>
    <tbody>
      {claims.map(({ kind, text, evidence, judgement }) => (
        <tr key={kind + text}>
          <td>{kind === "summary" ? <q>{visible(text)}</q> : <code>{visible(text)}</code>}</td>
          <td>
            <Ticks text={evidence} />
          </td>
          <td>
            <VerdictBadge verdict={judgement} />
          </td>
        </tr>
      ))}
    </tbody>
  </table>
);

const hasNews = (tests: Comparison | null) => Object.values(tests?.counts ?? {}).some(Boolean);

const Checks = ({ checks, title }: Pick<Report, "checks"> & { title: string }) => (
  <section>
    <h2>{title}</h2>
    {checks.map(({ command, passed, result, output, tests }) => (
      <details key={command} class="panel" open={!passed || hasNews(tests)}>
        <summary>
          <span class={`state ${passed ? "good" : "bad"}`}>{passed ? <Check /> : <X />}</span>
          <code>{visible(command)}</code>
          <span class="muted">{result}</span>
        </summary>
        {tests && <TestResults tests={tests} />}
        <pre>{visible(output)}</pre>
      </details>
    ))}
  </section>
);
