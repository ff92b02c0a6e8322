import { signal, useSignal } from "@preact/signals";
import {
  Accessibility,
  ChevronDown,
  ChevronsUpDown,
  Plus,
  SquareTerminal,
  Trash2,
} from "lucide-preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Button, bound, IconButton } from "../parts/Controls";
import { Blank } from "../parts/States";
import { setting, terminals } from "../state/board";
import { link } from "../state/server";
import type { Listed as Terminal } from "../state/types";
import { t, visible } from "../words";
import { ExtraKeys } from "./ExtraKeys";
import { TabList } from "./TabList";
import {
  agentsWait,
  chosen,
  closeTerminal,
  current,
  isDockOpen,
  isSpoken,
  isTall,
  nameOf,
  openTerminal,
  skipWait,
  summoned,
  toggleDock,
} from "./tabs";

const NEEDLE_SHOWN = 80;
const LONGEST_NOTE = 4000;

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
          {setting.value?.is_host_outdated && <p class="banner">{t("terminal.outdated")}</p>}
          <div role="status">
            {shown && agentsWait(shown) && <Banner key={shown.uuid} {...shown} />}
          </div>
          {shown ? (
            <Screen key={shown.uuid} {...shown} />
          ) : (
            <Blank icon={SquareTerminal}>{t("terminal.empty")}</Blank>
          )}
          {shown && !shown.exited && <ExtraKeys />}
        </section>
      )}
    </>
  );
}

const Bar = ({ shown }: { shown?: Terminal }) => (
  <div class="bar">
    <TabList shown={shown} />
    <IconButton icon={Plus} label={t("terminal.new")} onClick={() => openTerminal()} />
    <span class="spacer keys">{shown && t("terminal.leave")}</span>
    {shown && <CloseButton {...shown} />}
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
      class="icon grow"
      label={t("terminal.grow")}
      onClick={() => {
        isTall.value = !isTall.value;
      }}
    />
    <IconButton icon={ChevronDown} label={t("terminal.hide")} onClick={toggleDock} />
  </div>
);

function CloseButton(terminal: Terminal) {
  const label = t("terminal.close", { title: nameOf(terminal) });
  return (
    <span ref={useFocusKeptInDock()}>
      <IconButton icon={Trash2} label={label} onClick={() => closeTerminal(terminal)} />
    </span>
  );
}

/** Shows what an agent waits for, until the host says that the wait is over. */
function Banner(terminal: Terminal) {
  const [note, needle] = [useSignal(""), terminal.waiting?.needle ?? ""];
  async function skip(event: Event) {
    event.preventDefault();
    if (await skipWait(terminal, note.value.trim())) note.value = "";
  }
  return (
    <form ref={useFocusKeptInDock()} class="banner" onSubmit={skip}>
      <span title={needle}>{waitingFor(needle)}</span>
      <input
        aria-label={t("terminal.note")}
        placeholder={t("terminal.note")}
        maxLength={LONGEST_NOTE}
        {...bound(note)}
      />
      <Button type="submit">{t("terminal.skip")}</Button>
    </form>
  );
}

/**
 * Returns a ref for an element that may vanish while it has the focus, which then goes to the tab.
 * In the terminal itself, the rest of a half-typed note would be run.
 */
function useFocusKeptInDock<T extends HTMLElement>() {
  const ref = useRef<T>(null);
  const find = (what: string) => document.querySelector<HTMLElement>(`.dock ${what}`);
  const refocus = () => (find("[aria-selected=true]") ?? find("button"))?.focus();
  useLayoutEffect(() => {
    const element = ref.current;
    return () => void (element?.contains(document.activeElement) && queueMicrotask(refocus));
  }, []);
  return ref;
}

function waitingFor(whole: string) {
  const letters = [...whole];
  const cut =
    letters.length > NEEDLE_SHOWN ? [...letters.slice(0, NEEDLE_SHOWN - 1), "…"] : letters;
  return t("terminal.waiting", { needle: visible(cut.join("")) });
}

function Screen(terminal: Terminal) {
  const { uuid } = terminal;
  const [element, emulation] = [useRef<HTMLDivElement>(null), loaded.value];
  useLayoutEffect(() => {
    return emulation?.join(element.current as HTMLElement, uuid);
  }, [emulation]);
  return <div ref={element} class="screen" role="tabpanel" aria-label={nameOf(terminal)} />;
}
