// xterm.js, joined to one of the host's terminals.
import { effect } from "@preact/signals";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { terminals } from "../state/board";
import { api, follow } from "../state/server";
import { isSpoken, summoned } from "./tabs";
import { enableTouch, withCtrl } from "./touch";

const LONGEST_MESSAGE = 1 << 16;
// Past this much undrawn output, joining again shows the present sooner than catching up would.
const MOST_BEHIND = 4 << 20;

/** Returns the function that leaves it. */
export function join(element: HTMLElement, uuid: string) {
  const [emulator, fitter] = [emulatorFor(element), new FitAddon()];
  let socket: WebSocket | undefined;
  let typedAhead = "";
  let behind = 0;
  emulator.loadAddon(fitter);
  emulator.open(element);
  fitter.fit();
  const disableTouch = enableTouch(emulator);
  const unsubscribe = effect(() => {
    emulator.options.screenReaderMode = isSpoken.value;
    if (summoned.value !== uuid) return;
    emulator.focus();
    summoned.value = "";
  });

  const tellSize = () =>
    api("POST", `terminals/${uuid}/size`, {
      cols: emulator.cols,
      rows: Math.max(emulator.rows, 2),
    });
  const leave = follow(`terminals/${uuid}/stream`, {
    before: tellSize,
    opened(opened) {
      socket = opened;
      press(opened, typedAhead);
      typedAhead = "";
      emulator.write("\x1bc"); // A reset, after whatever is still to be drawn.
    },
    received(data) {
      const output = new Uint8Array(data as ArrayBuffer);
      if (behind > MOST_BEHIND) return socket?.close();
      behind += output.length;
      emulator.write(output, () => {
        behind -= output.length;
      });
    },
    closed: () => terminals.value.some((each) => each.uuid === uuid && !each.exited),
  });

  // Keys wait for a connection: were the first of them dropped, the rest would be another command.
  emulator.onData((typed) => {
    const keys = withCtrl(typed);
    if (socket?.readyState === WebSocket.OPEN) press(socket, keys);
    else typedAhead += keys;
  });
  emulator.onResize(() => tellSize().catch(() => {}));
  const observer = new ResizeObserver(() => fitter.fit());
  observer.observe(element);
  return () => {
    observer.disconnect();
    unsubscribe();
    disableTouch();
    leave();
    emulator.dispose();
  };
}

function press(socket: WebSocket, keys: string) {
  const bytes = new TextEncoder().encode(keys);
  for (let at = 0; at < bytes.length; at += LONGEST_MESSAGE) {
    socket.send(bytes.slice(at, at + LONGEST_MESSAGE));
  }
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
