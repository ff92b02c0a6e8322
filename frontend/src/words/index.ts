// The page's own words, in the browser's language. What Onward and agents say stays as it is.
import { signal } from "@preact/signals";
import en from "./en.json";
import ja from "./ja.json";
import zh from "./zh.json";

export type Key = keyof typeof en;

const LANGUAGES: Record<string, Record<Key, string>> = { en, zh, ja };

export const language =
  navigator.languages.map((tag) => tag.split("-")[0] ?? "").find((tag) => tag in LANGUAGES) ?? "en";

export const isKey = (key: string): key is Key => Object.hasOwn(en, key);

export const t = (key: Key, values: Record<string, string | number> = {}) =>
  (LANGUAGES[language] ?? en)[key].replace(/\{(\w+)\}/g, (_, name) => String(values[name]));

/** Returns a function that formats. The formatter is made on first use, because that is slow. */
function lazily<T>(make: () => { format(value: T): string }) {
  let made: ReturnType<typeof make> | undefined;
  return (value: T) => {
    made ??= make();
    return made.format(value);
  };
}

export const dateFormatter = (options: Intl.DateTimeFormatOptions) =>
  lazily<Date | number>(() => new Intl.DateTimeFormat(language, options));
const formatter = (options: Intl.NumberFormatOptions) =>
  lazily<number>(() => new Intl.NumberFormat(language, options));
const inUnit = (unit: string) =>
  formatter({ style: "unit", unit, unitDisplay: "narrow", maximumFractionDigits: 0 });
const SPANS = [
  [86400, inUnit("day")],
  [3600, inUnit("hour")],
  [60, inUnit("minute")],
  [1, inUnit("second")],
] as const;

export const number = formatter({});
export const dollars = formatter({ style: "currency", currency: "USD", maximumFractionDigits: 4 });
export const kilobytes = inUnit("kilobyte");
export const clock = dateFormatter({ timeStyle: "medium", hour12: false });
export const dateTime = dateFormatter({ dateStyle: "medium", timeStyle: "short" });

export const now = signal(Date.now() / 1000);
setInterval(() => {
  now.value = Date.now() / 1000;
}, 1000);

export function age(since: number) {
  const seconds = Math.max(0, now.value - since);
  const [size, format] = SPANS.find(([size]) => seconds >= size) ?? SPANS[3];
  return format(Math.floor(seconds / size));
}

/** Spells out what would reorder or hide text, as the command line does. */
export const visible = (text: string) =>
  text.replace(
    /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
