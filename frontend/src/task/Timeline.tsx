import { ArrowDown, Check, ChevronRight, Clock, History, Info, X } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { StateLabel } from "../parts/Badges";
import { Button } from "../parts/Controls";
import { LongList } from "../parts/LongList";
import { Blank, Failure, Skeleton } from "../parts/States";
import { follow } from "../state/server";
import type { Entry, Problem, State } from "../state/types";
import { clock, dateTime, t, visible } from "../words";

type Stretch = { entries: Entry[]; queued: string[]; error?: Problem };

const ICONS = { call: ChevronRight, pass: Check, fail: X, note: Info };
const NEAR_THE_END = 40;

export function Timeline({ path }: { path: string }) {
  const stretch = useStretch(path);
  const { scroller, isAtEnd, onScroll, toEnd } = useEnd(stretch);
  return (
    <div class="timeline">
      <div
        ref={scroller}
        class="scroller"
        role="log"
        aria-live="off"
        aria-label={t("tab.timeline")}
        onScroll={onScroll}
      >
        <div class="sheet">{stretch ? <Rows {...stretch} /> : <Skeleton />}</div>
      </div>
      {!isAtEnd && (
        <Button icon={ArrowDown} class="latest" onClick={toEnd}>
          {t("timeline.latest")}
        </Button>
      )}
    </div>
  );
}

function Rows({ entries, queued, error }: Stretch) {
  if (error) return <Failure problem={error} />;
  if (!entries.length && !queued.length) return <Blank icon={History}>{t("timeline.empty")}</Blank>;
  const lastAsked = entries.findLast(([, kind]) => kind === "asked" || kind === "end");
  // One that the agent has been given counts as waiting until the agent reacts to it.
  const isGiven = (text: string) =>
    lastAsked?.[1] === "asked" && lastAsked[2].slice(0, 400) === text.slice(0, 400);
  return (
    <>
      <LongList items={entries} rowHeight={28} row={row} opensAtEnd />
      {queued
        .filter((text) => !isGiven(text))
        .map((text) => (
          <div key={text} class="entry asked queued">
            <Clock />
            <p data-who={t("timeline.queued")}>{visible(text.slice(0, 2000))}</p>
          </div>
        ))}
    </>
  );
}

function row([at, kind, text]: Entry) {
  const Icon = ICONS[kind as keyof typeof ICONS];
  return (
    <div class={`entry ${kind}`}>
      <time title={dateTime.format(at * 1000)}>{clock.format(at * 1000)}</time>
      {Icon && <Icon />}
      <p data-who={kind === "asked" ? t("timeline.you") : undefined}>
        {kind === "end" ? <StateLabel state={text as State} /> : visible(text)}
      </p>
    </div>
  );
}

/** Each connection starts with all that there is. */
function useStretch(path: string) {
  const [stretch, setStretch] = useState<Stretch | null>(null);
  useLayoutEffect(() => {
    let entries: Entry[] = [];
    return follow(`${path}/timeline`, {
      opened() {
        entries = [];
      },
      received(data) {
        const news: Stretch = JSON.parse(data as string);
        entries = entries.concat(news.entries ?? []);
        setStretch({ ...news, entries });
      },
    });
  }, [path]);
  return stretch;
}

/** It follows what is new, until the person scrolls up. */
function useEnd(content: unknown) {
  const scroller = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const last = useRef({ top: 0, follows: true }).current;

  function toEnd() {
    const box = scroller.current;
    if (!box) return;
    box.scrollTop = box.scrollHeight;
    last.top = box.scrollTop;
    last.follows = true;
  }

  function onScroll(event: Event) {
    const { scrollTop, scrollHeight, clientHeight } = event.currentTarget as HTMLDivElement;
    const isNear = scrollHeight - scrollTop - clientHeight < NEAR_THE_END;
    last.follows = isNear || (last.follows && scrollTop >= last.top);
    last.top = scrollTop;
    setAtEnd(last.follows);
  }

  useLayoutEffect(() => {
    if (last.follows) toEnd();
  }, [content]);
  useLayoutEffect(() => {
    const box = scroller.current as HTMLDivElement;
    const observer = new ResizeObserver(() => last.follows && toEnd());
    for (const each of [box, ...box.children]) observer.observe(each);
    return () => observer.disconnect();
  }, []);
  return { scroller, isAtEnd, onScroll, toEnd };
}
