// What is inside each offer. Its page and its dialog share one download.
import { type Signal, signal } from "@preact/signals";
import { perform } from "./orders";
import type { Problem, TakeReport } from "./types";

/** It has neither a parcel nor a problem while the parcel is being fetched. */
type Inside = { parcel?: TakeReport; problem?: Problem; passphrase?: string };

const known = new Map<string, Signal<Inside | null>>();

/** Its value is null until somebody looks inside. */
export function insideOf(offer: string) {
  if (!known.has(offer)) known.set(offer, signal(null));
  return known.get(offer) as Signal<Inside | null>;
}

/** Fetches and opens the parcel, which claims nothing. Only the latest look counts. */
export async function lookInside(offer: string, passphrase = insideOf(offer).peek()?.passphrase) {
  const [inside, looking] = [insideOf(offer), { passphrase }];
  inside.value = looking;
  const { result, problem } = await perform<TakeReport>({ verb: "preview", offer, passphrase });
  if (inside.peek() === looking)
    inside.value = problem ? { problem } : { parcel: result, passphrase };
}

export const forgetOffer = (offer: string) => known.delete(offer);
