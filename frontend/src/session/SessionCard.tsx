// A session that a person started in the agent itself. It is no task, so its card cannot be moved.
import { Age } from "../board/CardView";
import { onCardKey } from "../board/handling";
import { HoldsCount, RewrittenBadge, VerdictBadge } from "../parts/Badges";
import { Ticks } from "../parts/States";
import { setting } from "../state/board";
import { pathOf } from "../state/place";
import { AGENTS, type Card, type GuardedWork } from "../state/types";
import { t, visible } from "../words";

export function SessionCard({ card, session }: { card: Card; session: GuardedWork }) {
  const isElsewhere = !setting.value?.folder.endsWith(`/${session.project}`);
  return (
    <article class="card">
      <div class="meta">
        <span class="name">
          {isElsewhere && `${visible(session.project)} / `}
          {t("session")}
        </span>
      </div>
      <a
        href={pathOf(card)}
        data-card={card.key}
        draggable={false}
        onKeyDown={(event) => onCardKey(event, card)}
      >
        {visible(card.title)}
      </a>
      <div class="status">
        <span class="muted">{t("session.last")}</span>
        <SessionBadges session={session} />
      </div>
      {session.verdict !== "verified" && (
        <p class="cause">
          <Ticks text={session.holds[0] ?? session.reason} />
        </p>
      )}
      <div class="meta">
        <span>{AGENTS[session.agent]}</span>
        <Age key={session.updated} since={session.updated} />
      </div>
    </article>
  );
}

export const SessionBadges = ({ session }: { session: GuardedWork }) => (
  <>
    <VerdictBadge verdict={session.verdict} />
    {session.holds.length > 0 && <HoldsCount count={session.holds.length} />}
    <RewrittenBadge work={session} />
  </>
);
