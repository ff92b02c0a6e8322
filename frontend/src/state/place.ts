// Where the person is, and what they have chosen or half typed. All of it outlives a reload.
import { effect, type Signal, signal } from "@preact/signals";
import type { Card, Remedy } from "./types";

export const route = signal<string[]>([]);
/** The board or the plan that the person last looked at. */
export const overview = signal("#/");

export function readRoute() {
  const [, ...parts] = location.hash.split("/");
  try {
    route.value = parts.filter(Boolean).map(decodeURIComponent);
  } catch {
    route.value = [];
  }
  const [kind, name = ""] = route.value;
  if (kind !== "task") overview.value = kind === "plan" ? planPath(name) : "#/";
}

export const taskPath = (task: string) => `#/task/${encodeURIComponent(task)}`;
export const planPath = (plan: string) => `#/plan/${encodeURIComponent(plan)}`;

export function showHolds(task: string) {
  location.hash = `${taskPath(task)}/holds`;
}

export function showUsage() {
  location.hash = "#/usage";
}

/** Returns the part of the page that shows what the remedy's command would print, if any does. */
export function placeFor({ verb = "", task }: Remedy) {
  if (typeof task === "string" && ["status", "log", "watch", "wait"].includes(verb)) {
    return taskPath(task);
  }
  if (typeof task === "string" && ["plan status", "plan wait"].includes(verb))
    return planPath(task);
  return !task && (verb === "inbox" || verb === "status") ? "#/" : null;
}

export const pathOf = (card: Card) =>
  card.work ? taskPath(card.work.handle) : `#/${card.key.replace(":", "/")}`;

const kept = new Map<string, Signal<unknown>>();

export function remembered<T>(name: string, first: T, store = sessionStorage): Signal<T> {
  const key = `onward.${name}`;
  if (!kept.has(key)) {
    const value = signal(JSON.parse(store.getItem(key) ?? "null") ?? first);
    effect(() => {
      const text = JSON.stringify(value.value);
      try {
        store.setItem(key, text);
      } catch {} // It is full. The value still holds until a reload.
    });
    kept.set(key, value);
  }
  return kept.get(key) as Signal<T>;
}

export const filter = remembered("filter", "");
export const onlyMine = remembered("mine", true, localStorage);
export const theme = remembered<"system" | "light" | "dark">("theme", "system", localStorage);
