// Where each task of a plan goes in a grid of limited width. A task is below all that it is after.

type Linked = { task: string; after: string[] };
export type Cell = { row: number; column: number };
export type Grid = {
  cells: Map<string, Cell>;
  rows: number;
  columns: number;
  /** Some tasks of the same depth did not fit in one row. */
  isWrapped: boolean;
};
type Links = Map<string, string[]>;

/** Tasks that are connected stay together, and such groups sit side by side while there is room. */
export function arrange(tasks: Linked[], room: number): Grid {
  const names = new Set(tasks.map(({ task }) => task));
  const before: Links = new Map(
    tasks.map(({ task, after }) => [task, [...new Set(after)].filter((each) => names.has(each))]),
  );
  const later = reversed(before);
  const depth = depths(before, later);
  const blocks = groups(before, later).map((group) => arrangeGroup(group, before, depth, room));
  return pack(blocks, room);
}

function reversed(before: Links): Links {
  const later: Links = new Map([...before.keys()].map((task) => [task, []]));
  for (const [task, earlier] of before) for (const each of earlier) later.get(each)?.push(task);
  return later;
}

/** Returns the length of the longest chain before each task. */
function depths(before: Links, later: Links) {
  const unmet = new Map([...before].map(([task, earlier]) => [task, earlier.length]));
  const depth = new Map([...unmet].filter(([, count]) => !count).map(([task]) => [task, 0]));
  for (const [task, own] of depth) {
    for (const next of later.get(task) ?? []) {
      unmet.set(next, (unmet.get(next) ?? 0) - 1);
      if (!unmet.get(next)) depth.set(next, own + 1); // The loop reaches it too.
    }
  }
  return depth;
}

/** Returns each set of connected tasks, in the file's order. */
function groups(before: Links, later: Links) {
  const groupOf = new Map<string, string[]>();
  for (const task of before.keys()) {
    if (!groupOf.has(task)) {
      const [group, reached] = [[], new Set([task])];
      for (const each of reached) {
        groupOf.set(each, group);
        for (const other of before.get(each) ?? []) reached.add(other);
        for (const other of later.get(each) ?? []) reached.add(other);
      }
    }
    groupOf.get(task)?.push(task);
  }
  return [...new Set(groupOf.values())];
}

/** Tasks of the same depth share a row, or several rows if there are too many. */
function arrangeGroup(group: string[], before: Links, depth: Map<string, number>, room: number) {
  const layers: string[][] = [];
  for (const task of group) {
    const own = depth.get(task) ?? 0;
    layers[own] = [...(layers[own] ?? []), task];
  }
  const widest = Math.max(...layers.map((layer) => layer.length));
  const columns = Math.min(room, widest);
  const grid: Grid = { cells: new Map(), rows: 0, columns, isWrapped: widest > room };
  const wanted = (task: string) =>
    mean((before.get(task) ?? []).map((each) => grid.cells.get(each)?.column ?? 0));
  for (const layer of layers) {
    for (let start = 0; start < layer.length; start += columns) {
      const row = layer.slice(start, start + columns).map((task) => [task, wanted(task)] as const);
      addRow(grid, row, layer.length > columns);
    }
  }
  return grid;
}

/**
 * Puts each task as near to the column that it wants as its neighbours allow. A task may be half
 * way between two columns, except in a wrapped layer, whose gaps must line up for the arrows.
 */
function addRow(grid: Grid, row: (readonly [string, number | null])[], isWrapped: boolean) {
  const middle = (grid.columns - 1) / 2;
  const sorted = row
    .map(([task, wants]) => ({ task, wants: wants ?? middle }))
    .sort((a, b) => a.wants - b.wants);
  let free = 0;
  sorted.forEach(({ task, wants }, index) => {
    const rivals = sorted.filter((other) => other.wants === wants).length;
    const ideal = isWrapped ? index : Math.round(2 * wants - (rivals - 1)) / 2;
    const column = Math.min(Math.max(ideal, free), grid.columns - (sorted.length - index));
    grid.cells.set(task, { row: grid.rows, column });
    free = column + 1;
  });
  grid.rows += 1;
}

/** Puts each block as high as it fits, and then as far left. */
function pack(blocks: Grid[], room: number): Grid {
  const [cells, heights] = [new Map<string, Cell>(), new Array<number>(room).fill(0)];
  for (const block of blocks) {
    const tops = heights
      .slice(0, room - block.columns + 1)
      .map((_, left) => Math.max(...heights.slice(left, left + block.columns)));
    const top = Math.min(...tops);
    const left = tops.indexOf(top);
    heights.fill(top + block.rows, left, left + block.columns);
    for (const [task, { row, column }] of block.cells) {
      cells.set(task, { row: top + row, column: left + column });
    }
  }
  return {
    cells,
    rows: Math.max(...heights),
    columns: heights.filter(Boolean).length || 1,
    isWrapped: blocks.some((block) => block.isWrapped),
  };
}

const mean = (values: number[]) =>
  values.length ? values.reduce((sum, each) => sum + each) / values.length : null;

/** Returns the task that an arrow key leads to: the next in the row, or the nearest in the next. */
export function neighbour({ cells }: Grid, from: Cell, across: number, down: number) {
  const distance = ({ row, column }: Cell) =>
    Math.abs(row - from.row) * 100 + Math.abs(column - from.column);
  const isThatWay = ({ row, column }: Cell) =>
    down ? (row - from.row) * down > 0 : row === from.row && (column - from.column) * across > 0;
  const candidates = [...cells].filter(([, cell]) => isThatWay(cell));
  return candidates.sort(([, a], [, b]) => distance(a) - distance(b))[0]?.[0];
}
