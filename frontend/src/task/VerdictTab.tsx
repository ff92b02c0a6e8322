import { Check, Scale, X } from "lucide-preact";
import { VERDICTS, VerdictBadge } from "../parts/Badges";
import { Blank, Callout, Lines, OnceLoaded, Ticks } from "../parts/States";
import type { Loaded } from "../state/hooks";
import { AGENTS, type Report } from "../state/types";
import { t, visible } from "../words";

export const VerdictTab = ({ report }: { report: Loaded<Report> }) => (
  <OnceLoaded of={report}>{(loaded) => <Verdict {...loaded} />}</OnceLoaded>
);

function Verdict({ verdict, reason, summary, claims, checks, review, findings }: Report) {
  const remarks = findings.filter((each) => each.kind !== "review").map((each) => each.message);
  return (
    <>
      {verdict ? (
        <Callout tone={VERDICTS[verdict][1]} title={t(`verdict.${verdict}`)}>
          <Ticks text={reason ?? ""} />
        </Callout>
      ) : (
        <Blank icon={Scale}>{t("verdict.none")}</Blank>
      )}
      {summary && summary !== review?.summary && (
        <section>
          <h2>{t("verdict.summary")}</h2>
          <blockquote>{visible(summary)}</blockquote>
        </section>
      )}
      {claims.length > 0 && <Claims claims={claims} />}
      {checks.length > 0 && <Checks checks={checks} />}
      {review && (
        <section>
          <h2>{t("verdict.review", { agent: AGENTS[review.agent] })}</h2>
          <blockquote>{visible(review.summary)}</blockquote>
          <Lines lines={review.findings} />
        </section>
      )}
      {remarks.length > 0 && (
        <section>
          <h2>{t("verdict.findings")}</h2>
          <Lines lines={remarks} />
        </section>
      )}
    </>
  );
}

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

const Checks = ({ checks }: Pick<Report, "checks">) => (
  <section>
    <h2>{t("verdict.checks")}</h2>
    {checks.map(({ command, passed, result, output }) => (
      <details key={command} class="panel" open={!passed}>
        <summary>
          <span class={`state ${passed ? "good" : "bad"}`}>{passed ? <Check /> : <X />}</span>
          <code>{visible(command)}</code>
          <span class="muted">{result}</span>
        </summary>
        <pre>{visible(output)}</pre>
      </details>
    ))}
  </section>
);
