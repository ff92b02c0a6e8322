// Picking a card up, by mouse or keyboard.
import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { type Card, COLUMNS } from "../state/types";
import { move } from "./moves";

export const STEPS: Record<string, [across: number, down: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export const dragged = signal<Card | null>(null);

export function onCardKey(event: KeyboardEvent, card: Card) {
  const step = STEPS[event.key];
  if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const to = COLUMNS[COLUMNS.indexOf(card.column) + step[0]];
  if (!event.shiftKey) neighbour(event.currentTarget as HTMLElement, ...step)?.focus();
  else if (to && to !== card.column) void move(card, to);
}

function neighbour(title: HTMLElement, across: number, down: number) {
  const lanes = [...document.querySelectorAll(".lane")]
    .map((lane) => [...lane.querySelectorAll<HTMLElement>("[data-card]")])
    .filter((titles) => titles.length);
  const lane = lanes.findIndex((titles) => titles.includes(title));
  const [row, titles] = [(lanes[lane]?.indexOf(title) ?? 0) + down, lanes[lane + across] ?? []];
  return titles[Math.min(row, titles.length - 1)];
}

/** Keeps the focus on a card that changes columns, which is drawn as a new element. */
export function useFocusKeeper() {
  const key = (document.activeElement as HTMLElement | null)?.dataset.card;
  useLayoutEffect(() => {
    if (key && document.activeElement === document.body) {
      document.querySelector<HTMLElement>(`[data-card="${CSS.escape(key)}"]`)?.focus();
    }
  });
}
