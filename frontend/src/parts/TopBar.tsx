import { Monitor, Moon, Plus, SquareTerminal, Sun } from "lucide-preact";
import { newTask } from "../dialogs/NewWork";
import { needed, setting, terminals } from "../state/board";
import { theme } from "../state/place";
import { agentsWait, isDockOpen, isTall, toggleDock, uncoverPage } from "../terminals/tabs";
import { t } from "../words";
import { Button, IconButton } from "./Controls";

const BOARD = "#/";
const THEMES = {
  system: [Monitor, "light"],
  light: [Sun, "dark"],
  dark: [Moon, "system"],
} as const;

function makeRoom() {
  uncoverPage();
  isTall.value = false;
}

export function TopBar() {
  const [themeIcon, nextTheme] = THEMES[theme.value];
  const [here, [first]] = [setting.value, needed.value];
  return (
    <header class="top">
      <a class="brand" href={BOARD} onClick={uncoverPage}>
        <img src="/assets/icon.svg" alt="" />
        <span>Onward</span>
      </a>
      <span class="where" title={here?.folder}>
        {here?.forge ?? here?.folder.split("/").at(-1)}
      </span>
      {first && (
        <a class="badge warn" href={first.path} onClick={makeRoom}>
          <span>{t("attention.needed")}</span> · {needed.value.length}
        </a>
      )}
      <span class="spacer" />
      <Button
        icon={SquareTerminal}
        class={terminals.value.some(agentsWait) ? "slim waits" : "slim"}
        aria-expanded={isDockOpen}
        onClick={toggleDock}
      >
        {t("terminals")}
        {terminals.value.length > 0 && <span class="count">{terminals.value.length}</span>}
      </Button>
      <IconButton
        icon={themeIcon}
        label={t(`theme.${theme.value}`)}
        onClick={() => {
          theme.value = nextTheme;
        }}
      />
      <Button icon={Plus} class="primary slim" disabled={!here} onClick={newTask}>
        {t("do.run")}
      </Button>
    </header>
  );
}
