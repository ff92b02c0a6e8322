// A plan's tasks as boxes, with an arrow to each from the tasks that it is after.
import { type Signal, useSignal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { STEPS } from "../board/handling";
import { VerdictBadge } from "../parts/Badges";
import type { PlanTaskReport } from "../state/types";
import { t, visible } from "../words";
import { Drawing, roomIn } from "./drawing";
import { arrange, neighbour } from "./layout";
import { isSettled, TaskState } from "./States";

type Props = { tasks: PlanTaskReport[]; open?: (task: string) => void };

export const nodeOf = (task: string, within: ParentNode | null = document) =>
  within?.querySelector<HTMLElement>(`[data-node="${CSS.escape(task)}"]`);

export function Graph({ tasks, open }: Props) {
  const [frame, width] = useWidth();
  const shape = JSON.stringify(tasks.map(({ task, after }) => [task, after]));
  const room = roomIn(width);
  const grid = useMemo(() => arrange(tasks, room), [shape, room]);
  const drawing = useMemo(() => new Drawing(grid, width), [grid, width]);
  const pointed = useSignal<string | undefined>(undefined);
  // Only one box is a stop for Tab, or a long plan would take a thousand presses to leave.
  const [focused, setFocused] = useState("");
  const stop = grid.cells.has(focused) ? focused : firstToLookAt(tasks)?.task;

  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const [step, from] = [STEPS[event.key], grid.cells.get(taskAt(event) ?? "")];
    const end = { Home: tasks[0], End: tasks.at(-1) }[event.key];
    if (step || end) event.preventDefault();
    const to = step && from ? neighbour(grid, from, ...step) : end?.task;
    if (to) nodeOf(to, frame.current)?.focus();
  }

  function point(event: Event) {
    pointed.value = taskAt(event);
    if (event.type === "focusin") setFocused(pointed.value ?? "");
  }

  return (
    <div ref={frame} class="graph-frame">
      {width > 0 && (
        <div class={drawing.isWide ? "graph wide" : "graph"} style={pixels(drawing.size)}>
          <Arrows tasks={tasks} drawing={drawing} pointed={pointed} />
          <ol
            aria-label={t("plan.graph")}
            onKeyDown={onKeyDown}
            onFocusIn={point}
            onPointerOver={point}
            onPointerLeave={point}
            onClick={(event) => {
              const task = taskAt(event);
              if (task) open?.(task);
            }}
          >
            {tasks.map((each) => (
              <Node key={each.task} of={each} drawing={drawing} isStop={each.task === stop} />
            ))}
          </ol>
        </div>
      )}
    </div>
  );
}

/** Returns the first task that needs a person, or else runs, or else waits. */
export const firstToLookAt = (tasks: PlanTaskReport[]) =>
  ["needs_you", "running", "waiting"]
    .map((state) => tasks.find((each) => each.state === state))
    .find(Boolean) ?? tasks[0];

const taskAt = (event: Event) =>
  (event.target as Element).closest<HTMLElement>("[data-node]")?.dataset.node;

const pixels = (lengths: Record<string, number>) =>
  Object.fromEntries(Object.entries(lengths).map(([name, length]) => [name, `${length}px`]));

function useWidth() {
  const [frame, [width, setWidth]] = [useRef<HTMLDivElement>(null), useState(0)];
  useLayoutEffect(() => {
    const element = frame.current as HTMLDivElement;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    setWidth(element.clientWidth);
    return () => observer.disconnect();
  }, []);
  return [frame, width] as const;
}

type NodeProps = { of: PlanTaskReport; drawing: Drawing; isStop: boolean };

/** It is drawn again only when its own task changes. */
function Node({ of, drawing, isStop }: NodeProps) {
  const { task, title, state, verdict, reason, after } = of;
  return useMemo(() => {
    const { row = 0, column = 0 } = drawing.grid.cells.get(task) ?? {};
    const place = { left: drawing.left(column), top: drawing.top(row), ...drawing.box };
    return (
      <li style={pixels(place)}>
        <button
          type="button"
          class="node"
          data-node={task}
          data-state={state}
          tabIndex={isStop ? 0 : -1}
          title={visible([title, reason].filter(Boolean).join("\n"))}
        >
          <strong>{visible(title)}</strong>
          <code>{title !== task && task}</code>
          <TaskState state={state} />
          {verdict && state !== "running" && <VerdictBadge verdict={verdict} />}
          {after.length > 0 && (
            <span class="unseen">{t("plan.after", { tasks: after.join(", ") })}</span>
          )}
        </button>
      </li>
    );
  }, [task, title, state, verdict, reason, drawing, isStop]);
}

type ArrowProps = {
  tasks: PlanTaskReport[];
  drawing: Drawing;
  pointed: Signal<string | undefined>;
};

/** Arrows can share a stretch, so those of the task under the pointer or the focus stand out. */
function Arrows({ tasks, drawing, pointed }: ArrowProps) {
  const { pairs, met, unmet } = useMemo(() => {
    const pairs = tasks.flatMap(({ task, after }) => after.map((each) => [each, task] as const));
    const settled = new Set(tasks.filter(isSettled).map(({ task }) => task));
    const met = drawing.arrows(pairs.filter(([from]) => settled.has(from)));
    return { pairs, met, unmet: drawing.arrows(pairs.filter(([from]) => !settled.has(from))) };
  }, [tasks, drawing]);
  const task = pointed.value;
  return (
    <svg aria-hidden="true" {...drawing.size}>
      <path class="met" d={met} />
      <path d={unmet} />
      <path class="pointed" d={task && drawing.arrows(pairs.filter((it) => it.includes(task)))} />
    </svg>
  );
}
