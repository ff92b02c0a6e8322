// What usage is measured in, and how each amount is written.
import type { Spent } from "../state/types";
import { dateFormatter, dollars, number } from "../words";

export const MEASURES = ["cost", "tokens", "runs"] as const;
export type Measure = (typeof MEASURES)[number];

// A day has no time zone. It is read as UTC, so it must be written as UTC.
const monthAndDay = dateFormatter({ month: "short", day: "numeric", timeZone: "UTC" });

export const dayName = (day: string) => monthAndDay(new Date(day));

/** Returns null for a cost that no run has reported. */
export function amountOf(spent: Spent, measure: Measure) {
  if (measure === "tokens") return Object.values(spent.tokens).reduce((sum, each) => sum + each);
  return measure === "cost" ? spent.cost_usd : spent.runs;
}

export function spelled(spent: Spent, measure: Measure) {
  const amount = amountOf(spent, measure);
  if (amount === null) return "–";
  return measure === "cost" ? dollars(amount) : number(amount);
}
