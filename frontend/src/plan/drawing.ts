// A plan's grid in pixels: the box of each task, and the arrows between them.
import type { Cell, Grid } from "./layout";

const [NARROWEST, NARROWEST_ON_A_PHONE, PHONE] = [180, 130, 560];
const [WIDEST, WIDEST_ALONE, WIDE] = [300, 680, 480];
const [GAP_ACROSS, MARGIN, BEND] = [20, 16, 6];

/** Returns how many tasks fit side by side. */
export function roomIn(width: number) {
  const narrowest = width < PHONE ? NARROWEST_ON_A_PHONE : NARROWEST;
  return Math.max(1, Math.floor((width - 2 * MARGIN + GAP_ACROSS) / (narrowest + GAP_ACROSS)));
}

export class Drawing {
  readonly box: { width: number; height: number };
  /** A wide box has its title and its state on one line. */
  readonly isWide: boolean;
  private readonly gapDown: number;
  /** The columns that are taken in each row. */
  private readonly taken: number[][];

  constructor(
    readonly grid: Grid,
    available: number,
  ) {
    const share = (available - 2 * MARGIN + GAP_ACROSS) / grid.columns - GAP_ACROSS;
    const width = Math.floor(Math.min(share, grid.columns > 1 ? WIDEST : WIDEST_ALONE));
    this.isWide = width >= WIDE;
    this.box = { width, height: this.isWide ? 52 : 86 };
    this.gapDown = grid.columns > 1 ? 36 : 22;
    this.taken = Array.from({ length: grid.rows }, () => []);
    for (const { row, column } of grid.cells.values()) this.taken[row]?.push(column);
  }

  get size() {
    const width = this.left(this.grid.columns) - GAP_ACROSS + MARGIN;
    return { width, height: Math.max(0, this.top(this.grid.rows) - this.gapDown) };
  }

  left = (column: number) => MARGIN + column * (this.box.width + GAP_ACROSS);
  top = (row: number) => row * (this.box.height + this.gapDown);
  private middle = (column: number) => this.left(column) + this.box.width / 2;

  /** Returns an SVG path with an arrow for each pair of tasks. */
  arrows(pairs: (readonly [from: string, to: string])[]) {
    const { cells } = this.grid;
    const paths = pairs.map(([earlier, later]) => {
      const [from, to] = [cells.get(earlier), cells.get(later)];
      return from && to ? this.arrow(from, to) : "";
    });
    return paths.join("");
  }

  /** Arrows are curves, unless many must go round boxes. Then straight lines look tidier. */
  private arrow(from: Cell, to: Cell) {
    const [start, end] = [this.middle(from.column), this.middle(to.column)];
    const [top, bottom] = [this.top(from.row) + this.box.height, this.top(to.row) - 1];
    const head = `m-4 -5l4 5l4 -5`;
    if (to.row === from.row + 1 && !this.grid.isWrapped) {
      const half = (top + bottom - 6) / 2;
      return `M${start} ${top}C${start} ${half + 8} ${end} ${half - 8} ${end} ${bottom - 6}v6${head}`;
    }
    if (to.row === from.row + 1) {
      return `M${start} ${top}${sidestep(start, end, bottom - 13)}V${bottom}${head}`;
    }
    const [lane, out, back] = [this.laneBetween(from, to), top + 9, bottom - 13];
    const turns = `${sidestep(start, lane, out)}${sidestep(lane, end, back)}`;
    return `M${start} ${top}${turns}V${bottom}${head}`;
  }

  /** Returns where an arrow can pass the rows between two tasks without touching a box. */
  private laneBetween(from: Cell, to: Cell) {
    const isFree = (column: number) => {
      for (let row = from.row + 1; row < to.row; row++) {
        if (this.taken[row]?.some((each) => Math.abs(each - column) < 0.5)) return false;
      }
      return true;
    };
    const side = from.column > to.column ? 0.5 : -0.5;
    const near = [from.column, to.column, to.column + side, to.column - side].find(isFree);
    return this.middle(
      near ?? (2 * to.column < this.grid.columns ? -0.5 : this.grid.columns - 0.5),
    );
  }
}

/** Returns the part of a path that goes down to `y`, and there moves sideways, with round corners. */
function sidestep(from: number, to: number, y: number) {
  const turn = Math.sign(to - from) * BEND;
  if (!turn) return "";
  return `V${y - BEND}q0 ${BEND} ${turn} ${BEND}H${to - turn}q${turn} 0 ${turn} ${BEND}`;
}
