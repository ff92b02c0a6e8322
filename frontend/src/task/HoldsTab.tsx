// A hold can be accepted only here, beside its evidence.
import { LockOpen } from "lucide-preact";
import { act } from "../board/moves";
import { Button } from "../parts/Controls";
import { Blank, OnceLoaded, Ticks } from "../parts/States";
import type { Loaded } from "../state/hooks";
import { isBusy } from "../state/orders";
import type { Card, HoldReport, Report } from "../state/types";
import { isAtRest } from "../state/work";
import { t, visible } from "../words";

export const HoldsTab = ({ card, report }: { card: Card; report: Loaded<Report> }) => (
  <OnceLoaded of={report}>
    {({ holds }) =>
      holds.length ? (
        <>
          <p class="muted">{t("holds.hint")}</p>
          {holds.map((hold) => (
            <Hold key={hold.key} card={card} hold={hold} />
          ))}
        </>
      ) : (
        <Blank icon={LockOpen}>{t("holds.none")}</Blank>
      )
    }
  </OnceLoaded>
);

const Hold = ({ card, hold }: { card: Card; hold: HoldReport }) => (
  <section class="hold panel" aria-label={t(`hold.${hold.kind}`)}>
    <h2>{t(`hold.${hold.kind}`)}</h2>
    <p>
      <Ticks text={hold.message} />
    </p>
    {hold.diff && <Patch text={hold.diff} />}
    <Button
      disabled={isBusy(card) || !(card.work && isAtRest(card.work))}
      onClick={() => act(card, "accept", { holds: [hold.key] })}
    >
      {t("do.accept")}
    </Button>
  </section>
);

const Patch = ({ text }: { text: string }) => (
  <pre>
    {visible(text)
      .split(/(?<=\n)/)
      .map((line, index) => (
        <span key={index} class={toneOf(line)}>
          {line}
        </span>
      ))}
  </pre>
);

function toneOf(line: string) {
  if (/^(@@|\+\+\+ |--- )/.test(line)) return "info";
  if (line.startsWith("+")) return "good";
  return line.startsWith("-") ? "bad" : undefined;
}
