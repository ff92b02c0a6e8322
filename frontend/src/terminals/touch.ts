// What a touch screen needs and xterm.js lacks: scrolling by a swipe, and keys such as Esc.
import { signal } from "@preact/signals";
import type { Terminal } from "@xterm/xterm";

const ARROWS = { left: "D", down: "B", up: "A", right: "C" };
const CHARACTERS = { escape: "\x1b", tab: "\t", interrupt: "\x03" };

export type ExtraKey = keyof typeof ARROWS | keyof typeof CHARACTERS;

/** True from a tap on Ctrl until the next key. */
export const isCtrlHeld = signal(false);
let shown: Terminal | undefined;

/** Lets swipes and the extra keys reach an emulator. Returns the function that undoes it. */
export function enableTouch(emulator: Terminal) {
  shown = emulator;
  scrollOnSwipe(emulator, emulator.element as HTMLElement);
  return () => {
    if (shown === emulator) shown = undefined;
    isCtrlHeld.value = false;
  };
}

export function toggleCtrl() {
  isCtrlHeld.value = !isCtrlHeld.value;
  shown?.focus(); // The letter comes from the phone's own keyboard.
}

export function pressKey(key: ExtraKey) {
  shown?.input(sequenceOf(key, shown.modes.applicationCursorKeysMode));
  isCtrlHeld.value = false;
}

function sequenceOf(key: ExtraKey, isApplicationMode: boolean) {
  if (key in CHARACTERS) return CHARACTERS[key as keyof typeof CHARACTERS];
  const start = isCtrlHeld.value ? "[1;5" : isApplicationMode ? "O" : "[";
  return `\x1b${start}${ARROWS[key as keyof typeof ARROWS]}`;
}

/** Returns what was typed, as a control character if it is the key that follows a tap on Ctrl. */
export function withCtrl(typed: string) {
  if (!isCtrlHeld.value || typed.length !== 1) return typed;
  isCtrlHeld.value = false;
  return /[ @-_a-z]/.test(typed) ? String.fromCharCode(typed.charCodeAt(0) & 0x1f) : typed;
}

function scrollOnSwipe(emulator: Terminal, element: HTMLElement) {
  let fingerAt: number | undefined;
  element.addEventListener("pointerdown", (event) => {
    const isOnScrollbar = (event.target as Element).closest(".scrollbar");
    const isSwipe = event.pointerType === "touch" && event.isPrimary && !isOnScrollbar;
    fingerAt = isSwipe ? event.clientY : undefined;
  });
  // Otherwise Chromium goes on with an unseen fling, and takes the next tap for stopping it.
  const keepFromBrowser = (event: TouchEvent) =>
    fingerAt !== undefined && event.cancelable && event.preventDefault();
  element.addEventListener("touchmove", keepFromBrowser, { passive: false });
  element.addEventListener("pointermove", (event) => {
    if (fingerAt === undefined || event.pointerType !== "touch") return;
    const lineHeight = element.clientHeight / emulator.rows;
    const lines = Math.trunc((fingerAt - event.clientY) / lineHeight);
    fingerAt -= lines * lineHeight;
    scroll(emulator, lines, event);
  });
}

/** Scrolls the history. A program that has the whole screen or the mouse gets wheel turns instead. */
function scroll(emulator: Terminal, lines: number, { clientX, clientY }: PointerEvent) {
  if (emulator.buffer.active.type === "normal" && emulator.modes.mouseTrackingMode === "none") {
    return emulator.scrollLines(lines);
  }
  const turn = { clientX, clientY, deltaY: Math.sign(lines), deltaMode: WheelEvent.DOM_DELTA_LINE };
  for (let left = Math.abs(lines); left > 0; left--) {
    emulator.element?.dispatchEvent(new WheelEvent("wheel", turn));
  }
}
