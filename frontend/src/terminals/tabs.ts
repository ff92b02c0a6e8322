import { computed, signal } from "@preact/signals";
import { askToConfirm } from "../dialogs/Questions";
import { terminals } from "../state/board";
import { notify } from "../state/orders";
import { remembered } from "../state/place";
import { api, problemOf } from "../state/server";
import type { Created, Listed as Terminal } from "../state/types";
import { t } from "../words";

export const isDockOpen = remembered("dock", false);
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

export const skipWait = ({ uuid }: Terminal) => ask("POST", `terminals/${uuid}/skip`);

export async function closeTerminal({ uuid, title, exited }: Terminal) {
  const question = t("terminal.close", { title });
  const isSure =
    exited || (await askToConfirm(question, t("terminal.close.hint"), t("terminal.close.yes")));
  if (isSure) await ask("DELETE", `terminals/${uuid}`);
}

const ask = <T>(method: string, path: string, body?: unknown) =>
  api<T>(method, path, body).catch((error) => notify({ problem: problemOf(error) }));
