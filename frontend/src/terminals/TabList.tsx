import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "../parts/Controls";
import { terminals } from "../state/board";
import type { Listed as Terminal } from "../state/types";
import { t, visible } from "../words";
import { agentsWait, chosen, nameOf, show, suffixes } from "./tabs";

export function TabList({ shown }: { shown?: Terminal }) {
  const list = useRef<HTMLDivElement>(null);
  const all = terminals.value;
  const [waiting] = all
    .filter((each) => each !== shown && agentsWait(each))
    .sort((one, other) => (other.waiting?.since ?? 0) - (one.waiting?.since ?? 0));
  useLayoutEffect(() => {
    const element = list.current as HTMLElement;
    const observer = new ResizeObserver(() => scrollToTab(element)); // It also runs at once.
    for (const each of [element, ...element.children]) observer.observe(each);
    return () => observer.disconnect();
  }, [shown?.uuid, waiting?.uuid, all.length]);
  return (
    <div ref={list} role="tablist" aria-label={t("terminals")} onKeyDown={chooseByKey}>
      {all.map((each) => (
        <Tab
          key={each.uuid}
          terminal={each}
          isShown={each === shown}
          hasNewestWait={each === waiting}
        />
      ))}
    </div>
  );
}

/** `hasNewestWait` compares only the tabs that are not shown. */
type TabProps = { terminal: Terminal; isShown: boolean; hasNewestWait: boolean };

const Tab = ({ terminal, isShown, hasNewestWait }: TabProps) => (
  <Button
    role="tab"
    class={hasNewestWait ? "newest-wait" : undefined}
    title={nameOf(terminal)}
    aria-selected={isShown}
    tabIndex={isShown ? 0 : -1}
    onClick={() => show(terminal.uuid)}
  >
    {agentsWait(terminal) && "⏳ "}
    <span>{visible(terminal.title)}</span>
    {suffixes.value.get(terminal.uuid)}
    {terminal.owner && <small class="owner"> {terminal.owner.replace(/^task:|:.*/, "")}</small>}
    {terminal.exited && <small> {endingOf(terminal)}</small>}
  </Button>
);

function endingOf({ exitCode, exitSignal }: Terminal) {
  const code = exitSignal ?? exitCode;
  return code === null ? t("terminal.exited") : t("terminal.exited.with", { code });
}

/** Scrolls to the waiting tab, or else the selected one, which sticks to an edge and so stays too. */
function scrollToTab(list: HTMLElement) {
  const selected = list.querySelector<HTMLElement>("[aria-selected=true]");
  const waiting = list.querySelector(".newest-wait");
  const room = `${(waiting && selected?.offsetWidth) ?? 0}px`;
  const isSelectedFirst = list.querySelector("[aria-selected=true] ~ .newest-wait");
  list.style.scrollPaddingInline = isSelectedFirst ? `${room} 0` : `0 ${room}`;
  (waiting ?? selected)?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Shows another tab and keeps the focus in the list. Enter then moves it into the terminal. */
function chooseByKey(event: KeyboardEvent) {
  const tabs = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  const at = tabs.indexOf(event.target as HTMLButtonElement);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
  if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  chosen.value = terminals.value.at(to % tabs.length)?.uuid ?? "";
  tabs.at(to % tabs.length)?.focus();
}
