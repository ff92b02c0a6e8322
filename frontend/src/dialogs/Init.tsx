// `init`: the offer on the board of a project that has no settings, and the dialog that does it.
import { signal, useSignal } from "@preact/signals";
import { Wrench, X } from "lucide-preact";
import { Button, IconButton } from "../parts/Controls";
import { Callout, Lines, OrderState } from "../parts/States";
import { useLoaded, useOrder } from "../state/hooks";
import { remembered } from "../state/place";
import type { Changes } from "../state/remedies";
import type { InitOffer, InitReport } from "../state/types";
import { t, visible } from "../words";
import { Dialog, showDialog } from "./Dialog";

const timesSetUp = signal(0);

export const setUpProject = (given: Changes = {}) =>
  showDialog((close) => <Init given={given} close={close} />);

/** Each repository's board has its own port, and so remembers its own refusal. */
export function FirstRun() {
  const isRefused = remembered("init.refused", false, localStorage);
  const refuse = () => {
    isRefused.value = true;
  };
  return isRefused.value ? null : <Offer refuse={refuse} />;
}

function Offer({ refuse }: { refuse: () => void }) {
  const offer = useLoaded<InitOffer>("init", timesSetUp.value).value;
  if (!offer?.is_offered) return null;
  return (
    <aside class="first-run" aria-label={t("do.init")}>
      <Wrench />
      <p>
        {t("init.offer")}{" "}
        {offer.tools.length > 0 && t("init.found", { tools: visible(offer.tools.join(", ")) })}
      </p>
      <Button onClick={() => setUpProject()}>{t("do.init")}</Button>
      <IconButton icon={X} label={t("init.refuse")} onClick={refuse} />
    </aside>
  );
}

/** The server refuses the order at first, and so has the person read and accept the commands. */
function Init({ given, close }: { given: Changes; close: () => void }) {
  const [order, report] = [useOrder<InitReport>(), useSignal<InitReport | null>(null)];

  async function start(changes?: Changes) {
    report.value = null;
    report.value = await order.submit({ verb: "init", ...given, ...changes });
    timesSetUp.value += 1;
  }

  return (
    <Dialog
      title={t("do.init")}
      close={close}
      isPending={order.isPending}
      action={report.value ? undefined : { label: t("init.show"), run: start }}
    >
      {report.value ? <Outcome report={report.value} again={start} /> : <p>{t("init.hint")}</p>}
      <OrderState of={order} again={start} />
    </Dialog>
  );
}

function Outcome({ report, again }: { report: InitReport; again: (changes: Changes) => void }) {
  const notes = report.findings.filter((each) => each.kind !== "old_failures");
  return (
    <>
      <Callout
        tone={report.proved ? "good" : "warn"}
        title={t(report.proved ? "init.proved" : "init.unproved")}
      >
        <code>{visible(report.file)}</code>
      </Callout>
      <Lines lines={notes.map((each) => each.message)} />
      {notes.length < report.findings.length && (
        <Callout tone="warn" title={t("init.failing")}>
          <div class="remedies">
            <Button onClick={() => again({ known_failures: true, replace: false })}>
              {t("init.failing.list")}
            </Button>
          </div>
        </Callout>
      )}
    </>
  );
}
