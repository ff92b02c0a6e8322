// The guard's verdicts on a session, with the evidence for each.
import { useSignal } from "@preact/signals";
import { adopt } from "../dialogs/Adopt";
import { BackLink } from "../parts/BackLink";
import { VERDICTS } from "../parts/Badges";
import { Button } from "../parts/Controls";
import { Callout, OnceLoaded, Ticks } from "../parts/States";
import { useLoaded } from "../state/hooks";
import { AGENTS, type Card, type GuardedWork } from "../state/types";
import { Evidence, type Judged, Remarks, VerdictMenu } from "../task/VerdictTab";
import { t, visible } from "../words";
import { SessionBadges } from "./SessionCard";

export function SessionPage({ card, session }: { card: Card; session: GuardedWork }) {
  const log = useLoaded<Judged[]>(
    `sessions/${encodeURIComponent(session.id)}/log`,
    session.updated,
  );
  return (
    <>
      <header class="heading">
        <div class="title">
          <BackLink />
          <h1>{visible(card.title)}</h1>
          <div class="actions">
            <Button class="primary" onClick={() => adopt(session)}>
              {session.task ? t("session.update", { task: session.task }) : t("do.adopt")}
            </Button>
          </div>
        </div>
        <div class="facts">
          <span>{t("session")}</span>
          <SessionBadges session={session} />
          <span>{AGENTS[session.agent]}</span>
          <code title={session.folder}>{visible(session.project)}</code>
          <code>{visible(session.id)}</code>
        </div>
      </header>
      <section class="scroller" aria-label={t("tab.verdict")}>
        <div class="sheet">
          <OnceLoaded of={log}>{(entries) => <Turns all={[...entries].reverse()} />}</OnceLoaded>
        </div>
      </section>
    </>
  );
}

/** Shows the newest verdict, which comes first in `all`, until the person chooses another. */
function Turns({ all }: { all: Judged[] }) {
  const chosen = useSignal("");
  const entry = all.find((each) => each.id === chosen.value) ?? all[0];
  if (!entry) return null;
  return (
    <>
      <VerdictMenu all={all} chosen={chosen} />
      <Callout tone={VERDICTS[entry.verdict][1]} title={t(`verdict.${entry.verdict}`)}>
        <Ticks text={entry.text} />
      </Callout>
      <Evidence {...entry} />
      <Remarks findings={entry.notes ?? []} />
    </>
  );
}
