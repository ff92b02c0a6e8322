// Enough of an offer to decide on it: the request, the files and the handoff.
import { useEffect } from "preact/hooks";
import { askPassphrase } from "../dialogs/Questions";
import { insideOf, lookInside } from "../state/offers";
import type { Problem, Signature, TakeReport } from "../state/types";
import { NOT_FOR_READING } from "../task/HandoffTab";
import { t, visible } from "../words";
import { Button } from "./Controls";
import { Markdown } from "./Markdown";
import { changeLine, Part } from "./Part";
import { Callout, Failure, Skeleton } from "./States";

const ID_LENGTH = 16;

export const isClosedOffer = (problem?: Problem) =>
  problem?.kind === "no_offer" || problem?.kind === "already_taken";

export function OfferContents({ offer }: { offer: string }) {
  const { parcel, problem } = insideOf(offer).value ?? {};
  useEffect(() => {
    const inside = insideOf(offer).peek();
    const isByIssue = offer.length < ID_LENGTH; // superwork's, which another may have replaced
    if (!inside || inside.problem || isByIssue) void lookInside(offer);
  }, [offer]);
  if (problem) return <Unopened offer={offer} problem={problem} />;
  return parcel ? <Opened parcel={parcel} /> : <Skeleton />;
}

function Unopened({ offer, problem }: { offer: string; problem: Problem }) {
  async function unlock() {
    const passphrase = await askPassphrase(problem.message);
    if (passphrase) await lookInside(offer, passphrase);
  }
  if (isClosedOffer(problem)) return <Failure problem={problem} />;
  const isLocked = problem.kind === "passphrase_needed";
  return (
    <Callout
      tone={isLocked ? "info" : "warn"}
      title={t(isLocked ? "offer.locked" : "offer.unopened")}
    >
      {!isLocked && <p>{visible(`${problem.message} ${problem.advice}`)}</p>}
      <div class="remedies">
        <Button onClick={isLocked ? unlock : () => lookInside(offer)}>
          {t(isLocked ? "offer.unlock" : "retry")}
        </Button>
      </div>
    </Callout>
  );
}

/** Anybody can choose a sender's name, so only a known key shows who made the parcel. */
function Signed({ signature, sender }: { signature: Signature; sender: string }) {
  const { state, key, owner } = signature;
  const names = { sender: visible(sender), owner: visible(owner ?? "") };
  const isKnown = state === "known";
  const ofOwner = isKnown ? (owner === "me" ? "yours" : "known") : "other";
  return (
    <Callout tone={isKnown ? "good" : "warn"} title={t(`signed.${owner ? ofOwner : state}`, names)}>
      {key && <code class="fingerprint">{key}</code>}
    </Callout>
  );
}

function Opened({ parcel }: { parcel: TakeReport }) {
  const { requests, changes, warnings, handoff, signature, sender } = parcel;
  const files = changes[0] ? changes.map(changeLine) : [t("task.unchanged")];
  return (
    <div class="offer">
      {signature && <Signed signature={signature} sender={sender} />}
      {requests[0] && (
        <section aria-label={t("offer.request")}>
          <h3>{t("offer.request")}</h3>
          {requests.map((text) => (
            <blockquote key={text}>{visible(text)}</blockquote>
          ))}
        </section>
      )}
      <Part title={t("offer.files")} lines={files} />
      <Part title={t("send.warnings")} lines={warnings.map((each) => each.message)} />
      {handoff && (
        <section aria-label={t("tab.handoff")}>
          <h3>{t("tab.handoff")}</h3>
          <Markdown text={handoff.replace(NOT_FOR_READING, "")} />
        </section>
      )}
    </div>
  );
}
