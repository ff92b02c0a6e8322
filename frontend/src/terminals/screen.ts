// xterm.js, joined to one of the host's terminals.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { terminals } from "../state/board";
import { api, follow } from "../state/server";

const LONGEST_MESSAGE = 1 << 16;
// Past this much undrawn output, joining again shows the present sooner than catching up would.
const MOST_BEHIND = 4 << 20;

/** Returns the function that leaves it. */
export function join(element: HTMLElement, uuid: string) {
  const [emulator, fitter] = [emulatorFor(element), new FitAddon()];
  let socket: WebSocket | undefined;
  let behind = 0;
  emulator.loadAddon(fitter);
  emulator.open(element);
  fitter.fit();
  emulator.focus();

  const tellSize = () =>
    api("POST", `terminals/${uuid}/size`, {
      cols: emulator.cols,
      rows: Math.max(emulator.rows, 2),
    });
  const leave = follow(`terminals/${uuid}/stream`, {
    before: tellSize,
    opened(opened) {
      socket = opened;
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

  emulator.onData((keys) => {
    const bytes = new TextEncoder().encode(keys);
    for (let at = 0; at < bytes.length && socket?.readyState === WebSocket.OPEN; ) {
      socket.send(bytes.slice(at, at + LONGEST_MESSAGE));
      at += LONGEST_MESSAGE;
    }
  });
  emulator.onResize(() => tellSize().catch(() => {}));
  const observer = new ResizeObserver(() => fitter.fit());
  observer.observe(element);
  return () => {
    observer.disconnect();
    leave();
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
