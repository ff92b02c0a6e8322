import { computed } from "@preact/signals";
import { askToEnd } from "../dialogs/Questions";
import { terminals } from "../state/board";
import { notify } from "../state/orders";
import { remembered } from "../state/place";
import { api, problemOf } from "../state/server";
import type { Terminal } from "../state/types";

export const isDockOpen = remembered("dock", false);
export const chosen = remembered("terminal", "");

/** A person's own terminal never shows a wait. */
export const agentsWait = (terminal: Terminal) => (terminal.owner ? terminal.waiting : null);

export const current = computed(
  () => terminals.value.find((each) => each.uuid === chosen.value) ?? terminals.value.at(-1),
);

export function toggleDock() {
  const shown = current.value;
  if (!isDockOpen.value && !(shown && agentsWait(shown))) {
    chosen.value = (terminals.value.find(agentsWait) ?? shown)?.uuid ?? "";
  }
  isDockOpen.value = !isDockOpen.value;
}

export async function openTerminal(task?: string, withInterface = false) {
  const opened = await ask<Terminal>("POST", "terminals", { task, interface: withInterface });
  if (!opened) return;
  chosen.value = opened.uuid;
  isDockOpen.value = true;
}

export const skipWait = ({ uuid }: Terminal) => ask("POST", `terminals/${uuid}/skip`);

export async function closeTerminal({ uuid, title, exited }: Terminal) {
  if (exited || (await askToEnd(title))) await ask("DELETE", `terminals/${uuid}`);
}

const ask = <T>(method: string, path: string, body?: unknown) =>
  api<T>(method, path, body).catch((error) => notify({ problem: problemOf(error) }));
