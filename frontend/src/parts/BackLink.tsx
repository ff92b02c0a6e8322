// The arrow that leads from a page's heading back to the board, or to the plan that opened it.
import { ArrowLeft } from "lucide-preact";
import { overview } from "../state/place";
import { t } from "../words";

export const BackLink = ({ to = overview.value }: { to?: string }) => (
  <a href={to} class="back" aria-label={t(to === "#/" ? "board" : "plan")}>
    <ArrowLeft />
  </a>
);
