import { signal } from "@preact/signals";
import {
  Accessibility,
  ChevronDown,
  ChevronsUpDown,
  Plus,
  SquareTerminal,
  Trash2,
} from "lucide-preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Button, IconButton } from "../parts/Controls";
import { Blank } from "../parts/States";
import { terminals } from "../state/board";
import { remembered } from "../state/place";
import { link } from "../state/server";
import type { Listed as Terminal } from "../state/types";
import { t, visible } from "../words";
import {
  agentsWait,
  chosen,
  closeTerminal,
  current,
  isDockOpen,
  isSpoken,
  openTerminal,
  show,
  skipWait,
  summoned,
  toggleDock,
} from "./tabs";

const NEEDLE_SHOWN = 80;
const isTall = remembered("dock.tall", false);

// The emulator is most of the page's weight, so it is fetched only once there is a terminal.
const loaded = signal<typeof import("./screen") | null>(null);

async function loadEmulation() {
  loaded.value = await import("./screen").catch(() => loaded.value);
}

export function Dock() {
  useEffect(
    () => void (terminals.value[0] && loadEmulation()),
    [terminals.value.length, link.value],
  );
  const shown = isDockOpen.value ? current.value : undefined;
  const unseen = terminals.value.filter((each) => each !== shown).map(agentsWait);
  // A terminal that opens later must not take the place of the one being typed into.
  useEffect(() => {
    const isComing = summoned.value !== "" && summoned.value === chosen.value;
    if (shown && !isComing && !terminals.value.some((each) => each.uuid === chosen.value)) {
      chosen.value = shown.uuid;
    }
  }, [shown?.uuid]);
  return (
    <>
      <div class="unseen" aria-live="polite">
        {unseen.map((wait) => wait && <p key={wait.since}>{waitingFor(wait.needle)}</p>)}
      </div>
      {isDockOpen.value && (
        <section class={`dock ${isTall.value ? "tall" : ""}`} aria-label={t("terminals")}>
          <Bar shown={shown} />
          <div role="status">{shown && <Banner terminal={shown} />}</div>
          {shown ? (
            <Screen key={shown.uuid} {...shown} />
          ) : (
            <Blank icon={SquareTerminal}>{t("terminal.empty")}</Blank>
          )}
        </section>
      )}
    </>
  );
}

const Bar = ({ shown }: { shown?: Terminal }) => (
  <div class="bar">
    <div role="tablist" aria-label={t("terminals")}>
      {terminals.value.map((terminal) => (
        <Tab key={terminal.uuid} terminal={terminal} isShown={terminal === shown} />
      ))}
    </div>
    <IconButton icon={Plus} label={t("terminal.new")} onClick={() => openTerminal()} />
    <span class="spacer keys">{shown && t("terminal.leave")}</span>
    {shown && (
      <IconButton
        icon={Trash2}
        label={t("terminal.close", { title: shown.title })}
        onClick={() => closeTerminal(shown)}
      />
    )}
    <IconButton
      icon={Accessibility}
      label={t("terminal.spoken")}
      aria-pressed={isSpoken}
      onClick={() => {
        isSpoken.value = !isSpoken.value;
      }}
    />
    <IconButton
      icon={ChevronsUpDown}
      label={t("terminal.grow")}
      onClick={() => {
        isTall.value = !isTall.value;
      }}
    />
    <IconButton icon={ChevronDown} label={t("terminal.hide")} onClick={toggleDock} />
  </div>
);

const Tab = ({ terminal, isShown }: { terminal: Terminal; isShown: boolean }) => (
  <Button role="tab" aria-selected={isShown} onClick={() => show(terminal.uuid)}>
    {agentsWait(terminal) && "⏳ "}
    {visible(terminal.title)}
    {terminal.owner && <small> {terminal.owner.replace(/^task:|:.*/, "")}</small>}
    {terminal.exited && <small> {t("terminal.exited")}</small>}
  </Button>
);

/** It goes when the host says that the wait is over, not when its button is pressed. */
function Banner({ terminal }: { terminal: Terminal }) {
  const wait = agentsWait(terminal);
  if (!wait) return null;
  return (
    <div class="banner">
      <span title={wait.needle}>{waitingFor(wait.needle)}</span>
      <Button onClick={() => skipWait(terminal)}>{t("terminal.skip")}</Button>
    </div>
  );
}

function waitingFor(whole: string) {
  const letters = [...whole];
  const cut =
    letters.length > NEEDLE_SHOWN ? [...letters.slice(0, NEEDLE_SHOWN - 1), "…"] : letters;
  return t("terminal.waiting", { needle: visible(cut.join("")) });
}

function Screen({ uuid, title }: Terminal) {
  const [element, emulation] = [useRef<HTMLDivElement>(null), loaded.value];
  useLayoutEffect(() => {
    return emulation?.join(element.current as HTMLElement, uuid);
  }, [emulation]);
  return <div ref={element} class="screen" role="tabpanel" aria-label={title} />;
}
