import { computed, signal } from "@preact/signals";
import { askToConfirm } from "../dialogs/Questions";
import { terminals } from "../state/board";
import { forgetFailures, notify } from "../state/orders";
import { remembered } from "../state/place";
import { api, problemOf } from "../state/server";
import type { Created, Listed as Terminal } from "../state/types";
import { t, visible } from "../words";

export const isDockOpen = remembered("dock", false);
export const isTall = remembered("dock.tall", false);
export const chosen = remembered("terminal", "");
export const isSpoken = remembered("terminal.spoken", false, localStorage);
/** The terminal that the person has just asked for. No other may take the keyboard. */
export const summoned = signal("");

export function show(uuid: string) {
  chosen.value = summoned.value = uuid;
  isDockOpen.value = true;
}

/** A person's own terminal never shows a wait. */
export const agentsWait = (terminal: Terminal) => (terminal.owner ? terminal.waiting : null);

export const current = computed(
  () => terminals.value.find((each) => each.uuid === chosen.value) ?? terminals.value.at(-1),
);

/** What follows each terminal's title to tell it from an earlier one: nothing, " (2)", " (3)"… */
export const suffixes = computed(() => {
  const [taken, found] = [new Set<string>(), new Map<string, string>()];
  for (const { uuid, title } of terminals.value) {
    let suffix = "";
    for (let count = 2; taken.has(title + suffix); count++) suffix = ` (${count})`;
    taken.add(title + suffix);
    found.set(uuid, suffix);
  }
  return found;
});

export const nameOf = ({ uuid, title }: Terminal) =>
  visible(title) + (suffixes.value.get(uuid) ?? "");

/** Hides the dock if it covers the page, as it does on a phone. */
export function uncoverPage() {
  if (document.querySelector("main")?.offsetHeight === 0) isDockOpen.value = false;
}

export function toggleDock() {
  if (isDockOpen.value) {
    isDockOpen.value = false;
    document.querySelector<HTMLElement>(".top [aria-expanded]")?.focus();
    return;
  }
  const last = current.value;
  show(
    ((last && agentsWait(last) && last) || terminals.value.find(agentsWait) || last)?.uuid ?? "",
  );
}

export async function openTerminal(task?: string, withInterface = false) {
  const opened = await ask<Created>("POST", "terminals", { task, interface: withInterface });
  if (opened) show(opened.uuid);
}

export const skipWait = ({ uuid }: Terminal, note: string) =>
  ask("POST", `terminals/${uuid}/skip`, { note });

export async function closeTerminal(terminal: Terminal) {
  const { uuid, exited } = terminal;
  const question = t("terminal.close", { title: nameOf(terminal) });
  const isSure =
    exited || (await askToConfirm(question, t("terminal.close.hint"), t("terminal.close.yes")));
  if (isSure) await ask("DELETE", `terminals/${uuid}`);
}

function ask<T>(method: string, path: string, body?: unknown) {
  const about = { key: "terminals", name: t("terminals") };
  forgetFailures(about.key);
  return api<T>(method, path, body).catch((error) => notify({ about, problem: problemOf(error) }));
}
