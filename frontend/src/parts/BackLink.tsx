// The arrow that leads from a page's heading back to the board.
import { ArrowLeft } from "lucide-preact";
import { t } from "../words";

export const BackLink = () => (
  <a href="#/" class="back" aria-label={t("board")}>
    <ArrowLeft />
  </a>
);
