import { effect } from "@preact/signals";
import { render } from "preact";
import { App } from "./App";
import { followBoard, needed, terminals } from "./state/board";
import { readRoute, theme } from "./state/place";
import { signIn } from "./state/server";
import { agentsWait } from "./terminals/tabs";
import { language } from "./words";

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
void arrive().then(followBoard);
render(<App />, document.body);
