// A page's connection to one of the host's terminals: output comes, and keys and sizes go.
import { effect } from "@preact/signals";
import { terminals } from "../state/board";
import { api, follow, link } from "../state/server";

const LONGEST_MESSAGE = 1 << 16;
// Past this much undrawn output, joining again shows the present sooner than catching up would.
const MOST_BEHIND = 4 << 20;

export type Size = { cols: number; rows: number };
type View = {
  /** Returns the size that would fill the view, which is about to be asked for. */
  claimSize: () => Size;
  draw: (output: Uint8Array, done: () => void) => void;
  /** Shows or hides the notice that keys were not sent. */
  showRefusal: (isShown: boolean) => void;
};

export function connect(uuid: string, view: View) {
  let socket: WebSocket | undefined;
  // Keys wait while the page joins, or the first of them would be lost. With null, they are refused.
  let typedAhead: string | null = "";
  let [attempts, behind, isSkipping, hasJoined] = [0, 0, false, false];
  let resized: Promise<unknown> = Promise.resolve();
  const isOpen = () => socket?.readyState === WebSocket.OPEN;
  const isRunning = () => terminals.peek().some((each) => each.uuid === uuid && !each.exited);
  const tellSize = () => api("POST", `terminals/${uuid}/size`, view.claimSize());

  function stopWaiting() {
    if (typedAhead && isRunning()) view.showRefusal(true);
    typedAhead = null;
  }

  function press(keys: string) {
    if (socket && isOpen()) send(socket, keys);
    else if (typedAhead !== null) typedAhead += keys;
    else if (isRunning()) view.showRefusal(true);
  }

  const unsubscribe = effect(() => void (link.value === "online" || stopWaiting()));
  const unfollow = follow(`terminals/${uuid}/stream`, {
    async before() {
      if (attempts++) stopWaiting();
      // Coming back is not looking: it must not take the size from the page that is in use.
      if (!hasJoined) await tellSize();
    },
    opened(opened) {
      send(opened, typedAhead ?? "");
      [socket, typedAhead, attempts, isSkipping, hasJoined] = [opened, null, 0, false, true];
      view.showRefusal(false);
    },
    received(data) {
      if (behind > MOST_BEHIND && !isSkipping) {
        [typedAhead, isSkipping] = ["", true];
        socket?.close();
      }
      if (isSkipping) return;
      const output = new Uint8Array(data as ArrayBuffer);
      behind += output.length;
      view.draw(output, () => {
        behind -= output.length;
      });
    },
    closed: () => isSkipping || isRunning(),
  });

  return {
    isOpen,
    /** Sends keys, after any change of size that was asked for before them. */
    press: (keys: string) => void resized.then(() => press(keys)),
    resize() {
      resized = resized.then(tellSize).catch(() => {});
    },
    leave() {
      unsubscribe();
      unfollow();
    },
  };
}

function send(socket: WebSocket, keys: string) {
  const bytes = new TextEncoder().encode(keys);
  for (let at = 0; at < bytes.length; at += LONGEST_MESSAGE) {
    socket.send(bytes.slice(at, at + LONGEST_MESSAGE));
  }
}
