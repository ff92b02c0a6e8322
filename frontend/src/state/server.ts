// Reaching the server. The token goes in a header, and only once the server has shown that it has it.
import { signal } from "@preact/signals";
import { t } from "../words";
import type { Problem, Ticket } from "./types";

const TOKEN = "onward.token";
const RETRY_MS = 700;

export const link = signal<"connecting" | "online" | "offline" | "locked">("connecting");

export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

/** A problem that the page itself has met. */
export const ownProblem = (kind: string, message: string, advice = ""): Problem => ({
  kind,
  message,
  hint: advice,
  advice,
  remedies: [],
});

export const problemOf = (error: unknown): Problem =>
  error instanceof Refusal ? error.problem : ownProblem("offline", t("offline"), t("offline.hint"));

export async function api<T>(method: string, path: string, body?: unknown): Promise<T> {
  if (link.peek() !== "online") throw new Error("offline");
  try {
    return await request(method, `/api/${path}`, body, localStorage.getItem(TOKEN));
  } catch (error) {
    if (problemOf(error).kind === "no_token") await verifyServer();
    throw error;
  }
}

// Another page has opened a new link, or the browser's storage was cleared.
addEventListener("storage", ({ key }) => (key === TOKEN || key === null) && verifyServer());

/** Exchanges the link's single-use ticket for the token. If it is used up, a stored token may do. */
export async function signIn() {
  const ticket = location.hash.match(/^#ticket=([\w-]+)/)?.[1];
  if (!ticket) return;
  history.replaceState(null, "", "/#/");
  await request<{ token: string }>("POST", "/door/token", { ticket }).then(
    ({ token }) => localStorage.setItem(TOKEN, token),
    () => {},
  );
  if (link.peek() === "locked") await verifyServer();
}

export async function verifyServer(): Promise<boolean> {
  const [token, challenge] = [localStorage.getItem(TOKEN), crypto.randomUUID()];
  try {
    const { proof } = await request<{ proof: string }>("POST", "/door/proof", { challenge });
    link.value = token && proof === (await hmac(token, challenge)) ? "online" : "locked";
  } catch {
    link.value = "offline";
  }
  return link.peek() === "online";
}

/** A socket sends an error in place of its next message, and then closes. */
export type Pushed<T> = Partial<T> & { error?: Problem };

type Listener = {
  before?: () => Promise<unknown>;
  opened?: (socket: WebSocket) => void;
  received: (data: string | ArrayBuffer) => void;
  /** False to stay closed. */
  closed?: () => boolean;
};

/** Keeps a socket open until the function that it returns is called. */
export function follow(path: string, listener: Listener): () => void {
  let socket: WebSocket | undefined;
  let isWanted = true;
  const retry = () => isWanted && setTimeout(connect, RETRY_MS);

  async function connect() {
    try {
      await listener.before?.();
      const { ticket } = await api<Ticket>("POST", "tickets");
      if (!isWanted) return;
      const opening = new WebSocket(`ws://${location.host}/api/${path}?ticket=${ticket}`);
      opening.binaryType = "arraybuffer";
      opening.onopen = () => listener.opened?.(opening);
      opening.onmessage = ({ data }) => isWanted && listener.received(data);
      opening.onclose = () => isWanted && listener.closed?.() !== false && retry();
      socket = opening;
    } catch {
      retry();
    }
  }

  void connect();
  return () => {
    isWanted = false;
    socket?.close();
  };
}

async function request<T>(method: string, url: string, body?: unknown, token?: string | null) {
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  if (response.status >= 500) {
    throw new Refusal(ownProblem("system", t("crashed"), t("crashed.hint")));
  }
  const value = await response.json();
  if (!response.ok) throw new Refusal(value.error);
  return value as T;
}

async function hmac(secret: string, text: string) {
  const bytes = (of: string) => new TextEncoder().encode(of);
  const kind = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes(secret), kind, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign(kind, key, bytes(text)));
  return Array.from(signed, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
