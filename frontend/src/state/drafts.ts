// Half-typed text. It is cleared only once its order has worked, even if a reload comes between.
import { effect, type Signal, untracked } from "@preact/signals";
import { jobs } from "./board";
import { remembered } from "./place";

export type Draft = { name: string; text: Signal<string> };

const sent = remembered<Record<string, [name: string, text: string][]>>("sent", {});

export const draft = (name: string): Draft => ({ name, text: remembered(`draft.${name}`, "") });

/** Returns the tag for the order that these go with. */
export function tagFor(drafts: Draft[]) {
  const tag = crypto.randomUUID();
  sent.value = { ...sent.value, [tag]: drafts.map(({ name, text }) => [name, text.value]) };
  return tag;
}

effect(() => {
  for (const job of jobs.value.filter((each) => each.ended)) {
    untracked(() => {
      const { [job.tag]: used, ...rest } = sent.value;
      if (!used) return;
      sent.value = rest;
      for (const [name, text] of job.problem ? [] : used) {
        if (draft(name).text.value === text) draft(name).text.value = "";
      }
    });
  }
});
