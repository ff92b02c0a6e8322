// A pull request's CI jobs and open comments. Other people wrote all of it, so it stays text.
import { Outside } from "../parts/Outside";
import { CheckBadge } from "../parts/Pull";
import type { CardPull, PullCheck, PullComment } from "../state/types";
import { t, visible } from "../words";

export function PullTab({ pull: { news, url } }: { pull: CardPull }) {
  if (!news?.is_open) return <Outside href={url}>{t("pull.elsewhere")}</Outside>;
  return (
    <div class="pull-details">
      <h2>{t("pull.ci")}</h2>
      {news.checks.length ? <ul>{news.checks.map(checkItem)}</ul> : <p>{t("pull.ci.none")}</p>}
      <h2>{t("pull.comments.title")}</h2>
      {news.comments.length ? (
        <ul>{news.comments.map(commentItem)}</ul>
      ) : (
        <p>{t("pull.comments.none")}</p>
      )}
      {news.outsiders.length > 0 && (
        <p>{t("pull.outsiders", { names: visible(news.outsiders.join(", ")) })}</p>
      )}
    </div>
  );
}

const checkItem = ({ name, state, is_required, url }: PullCheck, index: number) => (
  <li key={index}>
    <CheckBadge state={state} text={t(`pull.check.${state}`)} />
    <span>
      <Outside href={url}>{visible(name)}</Outside>
    </span>
    {is_required && <small>{t("pull.required")}</small>}
  </li>
);

const commentItem = ({ author, place, text }: PullComment, index: number) => (
  <li key={index}>
    <strong>{visible(author)}</strong>
    {place && <code>{visible(place)}</code>}
    <p>{visible(text)}</p>
  </li>
);
