// A card's pull request: its number, its CI and its open comments.
import {
  CircleCheck,
  CircleX,
  Clock,
  GitPullRequest,
  type LucideIcon,
  MessageSquare,
} from "lucide-preact";
import type { CardPull, CheckState, PullNews } from "../state/types";
import { isMerged } from "../state/work";
import { t } from "../words";
import { Outside } from "./Outside";
import type { Tone } from "./States";

type Stage = "merged" | "closed" | "queued" | "draft";

const CHECKS: Record<CheckState, [LucideIcon, Tone]> = {
  passed: [CircleCheck, "good"],
  pending: [Clock, "warn"],
  failed: [CircleX, "bad"],
};

export function PullLine({ pull }: { pull: CardPull }) {
  const [{ news }, stage] = [pull, stageOf(pull)];
  return (
    <div class="pull">
      <span>
        <GitPullRequest />{" "}
        <Outside href={pull.url}>{t("task.pull", { number: pull.number })}</Outside>
      </span>
      {stage && <span class="badge info">{t(`pull.${stage}`)}</span>}
      {news && !isMerged(pull) && <News news={news} />}
    </div>
  );
}

function stageOf(pull: CardPull): Stage | null {
  if (isMerged(pull)) return "merged";
  if (!pull.news) return null;
  if (!pull.news.is_open) return "closed";
  if (pull.news.is_queued) return "queued";
  return pull.news.is_draft ? "draft" : null;
}

const News = ({ news: { ci, comments, objectors } }: { news: PullNews }) => (
  <>
    {ci && <CheckBadge state={ci} text={t(`pull.ci.${ci}`)} />}
    {comments.length > 0 && (
      <span class="badge warn">
        <MessageSquare />
        {t(comments.length === 1 ? "pull.comments.one" : "pull.comments", {
          count: comments.length,
        })}
      </span>
    )}
    {objectors.length > 0 && <span class="badge warn">{t("pull.objected")}</span>}
  </>
);

export function CheckBadge({ state, text }: { state: CheckState; text: string }) {
  const [Icon, tone] = CHECKS[state];
  return (
    <span class={`badge ${tone}`}>
      <Icon />
      {text}
    </span>
  );
}
