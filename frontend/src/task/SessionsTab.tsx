import { StateLabel, VerdictBadge } from "../parts/Badges";
import { OnceLoaded } from "../parts/States";
import { type Loaded, useLoaded } from "../state/hooks";
import { AGENTS, type Report, type RunReport } from "../state/types";
import { dateTime, dollars, number, t } from "../words";

type Props = { path: string; version: string; report: Loaded<Report> };

export const SessionsTab = ({ path, version, report }: Props) => (
  <>
    <section>
      <h2>{t("sessions")}</h2>
      <OnceLoaded of={report}>{(loaded) => <Sessions {...loaded} />}</OnceLoaded>
    </section>
    <section>
      <h2>{t("runs")}</h2>
      <OnceLoaded of={useLoaded<RunReport[]>(`${path}/runs`, version)}>
        {(runs) => <Runs runs={runs} />}
      </OnceLoaded>
      {report.value?.sessions.some((each) => each.agent === "codex") && (
        <p class="muted">{t("runs.noCost")}</p>
      )}
    </section>
  </>
);

const Sessions = ({ sessions }: Report) =>
  sessions.length ? (
    <table>
      <tbody>
        {sessions.map(({ role, agent, session, transcript }) => (
          <tr key={role}>
            <th scope="row">{t(`role.${role}`)}</th>
            <td>{AGENTS[agent]}</td>
            <td>
              <code title={transcript ?? ""}>{session}</code>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  ) : (
    <p class="muted">{t("sessions.none")}</p>
  );

const Runs = ({ runs }: { runs: RunReport[] }) => (
  <table class="figures">
    <thead>
      <tr>
        {(["started", "purpose", "agent", "outcome", "steps", "tokens", "cost"] as const).map(
          (name) => (
            <th key={name}>{t(`runs.${name}`)}</th>
          ),
        )}
      </tr>
    </thead>
    <tbody>
      {runs.map((run) => (
        <tr key={run.run}>
          <td>{dateTime(new Date(run.started))}</td>
          <td>{t(run.purpose === "resolve" ? "runs.resolve" : `role.${run.role}`)}</td>
          <td>{AGENTS[run.agent]}</td>
          <td>
            <StateLabel state={run.state} /> {run.verdict && <VerdictBadge verdict={run.verdict} />}
          </td>
          <Figures runs={[run]} />
        </tr>
      ))}
    </tbody>
    <tfoot>
      <tr>
        <th colSpan={4}>{t("runs.total")}</th>
        <Figures runs={runs} />
      </tr>
    </tfoot>
  </table>
);

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function Figures({ runs }: { runs: RunReport[] }) {
  const costs = runs.flatMap((run) => run.cost_usd ?? []);
  return (
    <>
      <td>{number(sum(runs.map((run) => run.steps)))}</td>
      <td>{number(sum(runs.flatMap((run) => Object.values(run.tokens))))}</td>
      <td>{costs.length ? dollars(sum(costs)) : "–"}</td>
    </>
  );
}
