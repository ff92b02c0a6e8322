import {
  Archive,
  ArchiveRestore,
  ArrowDown,
  ArrowRightLeft,
  Check,
  ChevronRight,
  CircleHelp,
  Clock,
  GitMerge,
  GitMergeConflict,
  GitPullRequest,
  History,
  Info,
  Lock,
  LockOpen,
  type LucideIcon,
  MessageSquare,
  Play,
  Scale,
  ScanEye,
  Undo2,
  X,
} from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { StateLabel } from "../parts/Badges";
import { Button } from "../parts/Controls";
import { LongList } from "../parts/LongList";
import { Blank, Failure, Skeleton, Ticks } from "../parts/States";
import { give } from "../state/orders";
import { follow, type Pushed } from "../state/server";
import type { QueuedMessage, State, Stretch, TimelineLine } from "../state/types";
import { clock, dateTime, type Key, t, visible } from "../words";

/** How each kind of line looks: its class, its icon, and the label above its text. */
const LOOKS: Record<string, [look: string, icon?: LucideIcon, label?: Key]> = {
  call: ["call", ChevronRight],
  pass: ["pass", Check],
  fail: ["fail", X],
  note: ["note", Info],
  asked: ["asked", undefined, "timeline.you"],
  answer: ["asked", undefined, "timeline.answer"],
  run: ["history", Play],
  question: ["history warn", CircleHelp, "task.asks"],
  verdict: ["history", Scale, "tab.verdict"],
  review: ["history", ScanEye, "role.review"],
  test_review: ["history", ScanEye, "timeline.test_review"],
  hold: ["history warn", Lock, "tab.holds"],
  acceptance: ["history", LockOpen],
  conflict: ["history warn", GitMergeConflict, "timeline.conflict"],
  landing: ["history", GitMerge],
  undo: ["history", Undo2],
  retry: ["history", History],
  handover: ["history", ArrowRightLeft],
  home: ["history", ArrowRightLeft],
  closed: ["history", Archive],
  reopened: ["history", ArchiveRestore],
  pull: ["history", GitPullRequest],
  follow: ["history", GitPullRequest],
  feedback: ["history", MessageSquare],
  feedback_answer: ["history", MessageSquare],
  base_failures: ["history warn", Info],
  follow_end: ["history", GitPullRequest],
};
const WITH_COMMANDS = ["verdict", "landing", "hold", "acceptance"];
const NEAR_THE_END = 40;

export function Timeline({ path, task }: { path: string; task: string }) {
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
        <div class="sheet">{stretch ? <Rows task={task} {...stretch} /> : <Skeleton />}</div>
      </div>
      {!isAtEnd && (
        <Button icon={ArrowDown} class="latest" onClick={toEnd}>
          {t("timeline.latest")}
        </Button>
      )}
    </div>
  );
}

function Rows({ task, entries = [], messages = [], error }: Pushed<Stretch> & { task: string }) {
  if (error) return <Failure problem={error} />;
  if (!entries.length && !messages.length)
    return <Blank icon={History}>{t("timeline.empty")}</Blank>;
  return (
    <>
      <LongList items={entries} rowHeight={28} row={row} opensAtEnd />
      {messages.map((message) => (
        <Queued key={message.id} task={task} {...message} />
      ))}
    </>
  );
}

function row([at, kind, text]: TimelineLine) {
  const [look, Icon, label] = LOOKS[kind] ?? [kind];
  return (
    <div class={`entry ${look}`} data-kind={kind}>
      <time title={dateTime(at * 1000)}>{clock(at * 1000)}</time>
      {Icon && <Icon />}
      <p data-who={label && t(label)}>{contentOf(kind, text)}</p>
    </div>
  );
}

function contentOf(kind: string, text: string) {
  if (kind === "end") return <StateLabel state={text as State} />;
  return WITH_COMMANDS.includes(kind) ? <Ticks text={text} /> : visible(text);
}

function Queued({ task, id, role, text }: QueuedMessage & { task: string }) {
  const [isLeaving, setLeaving] = useState(false);
  async function withdraw() {
    setLeaving(true);
    await give({ verb: "withdraw", task, message: id });
    setLeaving(false);
  }
  return (
    <div class="entry asked queued">
      <Clock />
      <p data-who={`${t("timeline.queued")} · ${t(`role.${role}`)}`}>
        {visible(text.slice(0, 2000))}
      </p>
      <Button disabled={isLeaving} onClick={withdraw}>
        {t("do.withdraw")}
      </Button>
    </div>
  );
}

/** Each connection starts with all that there is. */
function useStretch(path: string) {
  const [stretch, setStretch] = useState<Pushed<Stretch> | null>(null);
  useLayoutEffect(() => {
    let entries: TimelineLine[] = [];
    return follow(`${path}/timeline`, {
      opened() {
        entries = [];
      },
      received(data) {
        const news: Pushed<Stretch> = JSON.parse(data as string);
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
