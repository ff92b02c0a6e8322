import { effect } from "@preact/signals";
import { render } from "preact";
import { App } from "./App";
import { followBoard, needed, terminals } from "./state/board";
import { readRoute, theme } from "./state/place";
import { signIn } from "./state/server";
import { agentsWait } from "./terminals/tabs";
import { age, language } from "./words";

const HANDSHAKE_PATIENCE_MS = 50;

async function arrive() {
  await signIn();
  readRoute();
}

document.documentElement.lang = language;
effect(() => {
  document.documentElement.dataset.theme = theme.value;
});
effect(() => {
  const [first, ...rest] = needed.value;
  const waits = terminals.value.some(agentsWait) ? "⏳ " : "";
  document.title = `${first ? `(${rest.length + 1}) ${first.title} · ` : ""}${waits}Onward`;
});
addEventListener("hashchange", arrive);

// Drawing would hold up the handshake, so it comes after, while the server works out the cards.
void new Promise((resolve) => {
  void arrive().then(() => followBoard(resolve));
  setTimeout(resolve, HANDSHAKE_PATIENCE_MS);
}).then(() => {
  render(<App />, document.body);
  age(0); // The first use loads the browser's data on languages, which the cards would wait for.
});
