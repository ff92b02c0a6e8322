import { useSignal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { jobs } from "./board";
import type { Draft } from "./drafts";
import { claimed, notify, perform } from "./orders";
import { api, link, problemOf } from "./server";
import type { Order, Problem, Verb } from "./types";

export type Loaded<T> = { value?: T; problem?: Problem };

/** Read again whenever `version` changes. Meanwhile, and while offline, the last value stays. */
export function useLoaded<T>(path: string, version: unknown): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const [reading] = useState({ isBusy: false, isStale: false });
  const isOnline = link.value === "online";

  // One request at a time, so that a busy run neither piles them up nor starves the answer.
  async function read() {
    reading.isStale = reading.isBusy;
    if (reading.isBusy) return;
    reading.isBusy = true;
    await api<T>("GET", path).then(
      (value) => setLoaded({ value }),
      (error) => {
        const problem = problemOf(error);
        setLoaded((last) => (problem.kind === "offline" && last.value ? last : { problem }));
      },
    );
    reading.isBusy = false;
    if (reading.isStale) await read();
  }

  useEffect(() => void read(), [version, isOnline]);
  return loaded;
}

/** Gives a form's orders. The form shows their progress and failure, or a toast does once it closes. */
export function useOrder<T>() {
  const [latest, id] = [useSignal<Order | null>(null), useSignal("")];
  const failed = useSignal<{ verb: Verb; problem: Problem } | null>(null);
  const isGone = useSignal(false);
  useEffect(
    () => () => {
      isGone.value = true;
      claimed.value = claimed.value.filter((each) => each !== id.peek());
    },
    [],
  );
  useEffect(() => {
    if (link.value === "online" && failed.peek()?.problem.kind === "offline") failed.value = null;
  }, [link.value]);

  /** Only a preview may be given again meanwhile, and then only the last counts. */
  async function submit(order: Order, ...drafts: Draft[]) {
    if (latest.peek() && order.verb !== "preview") return null;
    latest.value = order;
    failed.value = null;
    const onJob = (started: string) => {
      id.value = started;
    };
    const outcome = await perform<T>(order, { drafts, onJob });
    if (latest.peek() !== order) return null;
    latest.value = null;
    failed.value = outcome.problem && { verb: order.verb, problem: outcome.problem };
    if (isGone.peek() && !order.verb.endsWith("preview")) {
      notify({ verb: order.verb, order, problem: outcome.problem });
    }
    return outcome.result;
  }

  const job = latest.value ? jobs.value.find((each) => each.id === id.value) : undefined;
  const forgetFailure = () => {
    failed.value = null;
  };
  return { submit, forgetFailure, job, isPending: latest.value !== null, failed: failed.value };
}

export type Ordering = Omit<ReturnType<typeof useOrder>, "submit" | "forgetFailure">;
