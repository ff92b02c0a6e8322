// Which agent reviews a task. The choice also holds when its card is dragged to Review.
import { AgentOptions, bound } from "../parts/Controls";
import { remembered } from "../state/place";
import type { AgentName, Work } from "../state/types";
import { t } from "../words";

/** With no choice, Onward takes the agent that did not do the work, if it is installed. */
export const reviewerOf = (work: Work) => remembered<AgentName | "">(`reviewer.${work.id}`, "");

export const Reviewer = ({ work }: { work: Work }) => (
  <select aria-label={t("reviewer")} title={t("reviewer")} {...bound(reviewerOf(work))}>
    <option value="">{t("reviewer.other")}</option>
    <AgentOptions />
  </select>
);
