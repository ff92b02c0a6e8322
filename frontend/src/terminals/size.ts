// A terminal has one size, that of the page last used. Every other page draws it at that size too.
import { FitAddon } from "@xterm/addon-fit";
import type { Terminal } from "@xterm/xterm";
import type { Size } from "./connection";

const SET_SIZE = 8;
const withinLimits = (side: number) => Math.min(Math.max(side || 0, 2), 1024);

export const isSameSize = (one: Size, other: Size) =>
  one.cols === other.cols && one.rows === other.rows;

/** Returns a function that gives the size which would fill the emulator's element. */
export function measureRoom(emulator: Terminal): () => Size {
  const fitter = new FitAddon();
  emulator.loadAddon(fitter);
  return () => {
    const { cols, rows } = fitter.proposeDimensions() ?? emulator;
    return { cols: withinLimits(cols), rows: withinLimits(rows) };
  };
}

/** Tracks whether the terminal's size is this page's. Call `claim` with each size that it asks for. */
export function sizeOwnership(emulator: Terminal) {
  const asked: Size[] = []; // Not only the last, as the host's announcements lag behind a drag.
  let isOurs = true;
  emulator.onResize((size) => {
    isOurs = asked.some((each) => isSameSize(each, size));
  });
  return {
    isOurs: () => isOurs,
    claim(size: Size) {
      if (!asked.some((each) => isSameSize(each, size))) asked.push(size);
      isOurs = true;
    },
  };
}

/** The host announces each size in the output, so it changes at the right place. */
export function followHostSize(emulator: Terminal, element: HTMLElement) {
  emulator.options.windowOptions = { setWinSizeChars: true };
  emulator.parser.registerCsiHandler({ final: "t" }, ([action, rows, cols]) => {
    if (action !== SET_SIZE) return false;
    emulator.resize(withinLimits(Number(cols)), withinLimits(Number(rows)));
    return true;
  });
  // A terminal that is taller than this page's room is moved up, to keep its cursor in view.
  emulator.onRender(() => {
    const share = (emulator.buffer.active.cursorY + 2) / emulator.rows;
    element.scrollTop = share * element.scrollHeight - element.clientHeight;
  });
}
