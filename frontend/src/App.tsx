import { LockKeyhole } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { Board } from "./board/Board";
import { Dialogs, isDialogOpen } from "./dialogs/Dialog";
import { newTask } from "./dialogs/NewWork";
import { Corner } from "./parts/Corner";
import { Blank, Callout, Failure, Ticks } from "./parts/States";
import { TopBar } from "./parts/TopBar";
import { PlanPage } from "./plan/PlanPage";
import { cards, failure, setting } from "./state/board";
import { give } from "./state/orders";
import { forgetOutdatedNotices } from "./state/outdated";
import { route } from "./state/place";
import { link } from "./state/server";
import { CardPage } from "./task/CardPage";
import { Dock } from "./terminals/Dock";
import { toggleDock, uncoverPage } from "./terminals/tabs";
import { UsagePage } from "./usage/UsagePage";
import { t } from "./words";

const SHORTCUTS: Record<string, () => void> = {
  n: newTask,
  t: toggleDock,
  "/": () => document.querySelector<HTMLElement>("[type=search]")?.focus(),
};

const REFRESH = { verb: "refresh", run: () => give({ verb: "refresh" }) } as const;

export function App() {
  useEffect(() => document.addEventListener("keydown", onShortcut), []);
  useEffect(() => addEventListener("hashchange", uncoverPage), []);
  useEffect(forgetOutdatedNotices, []);
  if (link.value === "locked") {
    return (
      <main>
        <Blank icon={LockKeyhole} title={t("locked")}>
          <Ticks text={t("locked.hint")} />
        </Blank>
      </main>
    );
  }
  const [kind, name = "", tab] = route.value;
  return (
    <>
      <TopBar />
      <Trouble />
      <main tabIndex={-1}>
        {kind === "usage" ? (
          <UsagePage />
        ) : kind === "plan" && cards.value ? (
          <PlanPage key={name} name={name} />
        ) : kind && cards.value ? (
          <CardPage key={`${kind}:${name}`} name={`${kind}:${name}`} tab={tab} />
        ) : (
          <Board />
        )}
      </main>
      <Dock />
      <Corner />
      <Dialogs />
    </>
  );
}

function Trouble() {
  const problem = failure.value ?? setting.value?.problem;
  return (
    <div class="trouble">
      {link.value === "offline" && !failure.value ? (
        <Callout tone="warn" title={t("offline")} isAlert>
          <Ticks text={t("offline.hint")} />
        </Callout>
      ) : (
        problem && <Failure problem={problem} retry={REFRESH} />
      )}
    </div>
  );
}

function onShortcut(event: KeyboardEvent) {
  const isTyping = (event.target as Element).closest("input, textarea, select");
  const shortcut = SHORTCUTS[event.key];
  if (!shortcut || isTyping || isDialogOpen() || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  }
  event.preventDefault();
  shortcut();
}
