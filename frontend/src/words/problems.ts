// What the page calls an error and its remedies. Onward's own text about them is in English.
import type { Order, Problem, Remedy, Verb } from "../state/types";
import { isKey, language, t, visible } from ".";

/** Returns what happened, in the page's language. The page's own problems have no such title. */
export function titleOf({ kind }: Problem) {
  const key = `error.${kind}`;
  return isKey(key) ? t(key) : null;
}

/** Returns Onward's text without the system's error numbers. The words after each say the same. */
export const withoutErrno = (text: string) => text.replace(/\[Errno -?\d+\] ?/g, "");

/** Returns the remedy's own words on an English page, and otherwise `translated`. */
export const labelOf = (remedy: Remedy, translated: string) =>
  language === "en" ? visible(remedy.does) : translated;

/** Names an order by what is special about it, or else by its verb. Null names a plain retry. */
export function nameOfOrder(order: Order, blanks: string[], verb: Verb | null) {
  if (order.anyway) return t("anyway", { action: t(`do.${order.verb}`) });
  if (order.verb === "init" && verb) return t("do.init");
  const special = [...blanks, ...Object.keys(order)].map((name) => `remedy.${name}`).find(isKey);
  if (special) return t(special);
  return t(verb ? `do.${verb}` : "retry");
}
