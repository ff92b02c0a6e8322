// xterm.js, joined to one of the host's terminals.
import { effect } from "@preact/signals";
import { Terminal } from "@xterm/xterm";
import { setting } from "../state/board";
import { connect } from "./connection";
import { refusalIn } from "./refusal";
import { followHostSize, isSameSize, measureRoom, sizeOwnership } from "./size";
import { isSpoken, summoned } from "./tabs";
import { enableTouch, withCtrl } from "./touch";

const [FOCUS_IN, FOCUS_OUT] = ["\x1b[I", "\x1b[O"];

/** Shows a terminal in the element. Returns the function that disconnects it. */
export function join(element: HTMLElement, uuid: string) {
  const emulator = emulatorFor(element);
  const room = measureRoom(emulator);
  emulator.open(element);
  followHostSize(emulator, element);
  let lastRoom = room();
  emulator.resize(lastRoom.cols, lastRoom.rows);
  const disableTouch = enableTouch(emulator);
  const unsubscribe = effect(() => {
    emulator.options.screenReaderMode = isSpoken.value;
    if (summoned.value !== uuid) return;
    emulator.focus();
    summoned.value = "";
  });

  const draw = emulator.write.bind(emulator);
  const ownership = sizeOwnership(emulator);
  function claimSize() {
    const size = room();
    ownership.claim(size);
    // An outdated host announces no size.
    if (setting.peek()?.is_host_outdated) emulator.resize(size.cols, size.rows);
    return size;
  }
  const host = connect(uuid, { claimSize, draw, showRefusal: refusalIn(element) });
  const takeSize = () => host.isOpen() && !isSameSize(emulator, room()) && host.resize();
  emulator.textarea?.addEventListener("focus", takeSize);
  // A terminal of another page's size may not fill the element, so the whole of that takes clicks.
  element.onclick = () => {
    emulator.focus();
    takeSize();
  };

  let hasReportedFocus = false;
  emulator.onData((keys) => {
    if (keys === FOCUS_IN || keys === FOCUS_OUT) {
      // Every page reports when a program first asks. One that only watches must say nothing.
      if (host.isOpen() && (keys === FOCUS_IN || hasReportedFocus)) host.press(keys);
      hasReportedFocus = keys === FOCUS_IN;
      return;
    }
    takeSize();
    host.press(withCtrl(keys));
  });

  const observer = new ResizeObserver(() => {
    const now = room();
    if (isSameSize(lastRoom, now)) return;
    lastRoom = now;
    // The room also changes when a banner comes or goes, which must not take another page's size.
    if (ownership.isOurs()) host.resize();
  });
  observer.observe(element);
  return () => {
    observer.disconnect();
    unsubscribe();
    disableTouch();
    host.leave();
    emulator.dispose();
  };
}

function emulatorFor(element: HTMLElement) {
  const { backgroundColor, color, fontFamily } = getComputedStyle(element);
  const emulator = new Terminal({
    fontFamily,
    fontSize: 13,
    scrollback: 5000,
    theme: { background: backgroundColor, foreground: color },
    linkHandler: { activate() {} }, // A program's output chooses no address to open.
  });
  // Tab belongs to the shell, so the keyboard needs another way out.
  emulator.attachCustomKeyEventHandler((event) => {
    if (!(event.ctrlKey && event.key === "]")) return true;
    document.querySelector<HTMLElement>(".dock [aria-selected=true]")?.focus();
    return false;
  });
  return emulator;
}
