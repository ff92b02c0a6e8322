// The keys that a phone's keyboard lacks.
import { ArrowDown, ArrowLeft, ArrowRight, ArrowUp } from "lucide-preact";
import { Button, IconButton } from "../parts/Controls";
import { t } from "../words";
import { isCtrlHeld, pressKey, toggleCtrl } from "./touch";

const ARROWS = [
  ["left", ArrowLeft],
  ["down", ArrowDown],
  ["up", ArrowUp],
  ["right", ArrowRight],
] as const;

// If a key took the focus from the terminal, the phone would put its keyboard away.
const keepFocus = (event: Event) => event.preventDefault();

export const ExtraKeys = () => (
  <fieldset class="extra-keys" aria-label={t("terminal.keys")} onMouseDown={keepFocus}>
    <Button onClick={() => pressKey("escape")}>Esc</Button>
    <Button onClick={() => pressKey("tab")}>Tab</Button>
    <Button aria-pressed={isCtrlHeld} onClick={toggleCtrl}>
      Ctrl
    </Button>
    <Button aria-label="Ctrl-C" onClick={() => pressKey("interrupt")}>
      ^C
    </Button>
    {ARROWS.map(([key, icon]) => (
      <IconButton key={key} icon={icon} label={t(`key.${key}`)} onClick={() => pressKey(key)} />
    ))}
  </fieldset>
);
