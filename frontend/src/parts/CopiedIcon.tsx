// An icon for parts that every card has. Copying an SVG is much faster than building it again.
import type { LucideIcon } from "lucide-preact";
import { render } from "preact";

type Fill = (slot: HTMLElement | null) => void;

const fillers = new Map<LucideIcon, Fill>();

export const CopiedIcon = ({ of }: { of: LucideIcon }) => (
  <span class="copied-icon" ref={fillerOf(of)} />
);

/** Returns the same function for an icon each time, so that Preact calls it only on a change. */
function fillerOf(Icon: LucideIcon): Fill {
  const known = fillers.get(Icon);
  if (known) return known;
  const original = document.createElement("span");
  const fill: Fill = (slot) => {
    if (!original.firstChild) render(<Icon />, original);
    slot?.replaceChildren((original.firstChild as SVGElement).cloneNode(true));
  };
  fillers.set(Icon, fill);
  return fill;
}
