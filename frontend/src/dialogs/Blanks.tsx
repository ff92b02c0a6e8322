// Asking for the values that a remedy leaves open, such as a key or a check.
import { type Askable, type Changes, typed } from "../state/remedies";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

const WHOLE_NUMBER = "[1-9]\\d{0,5}";
const PATTERNS: Partial<Record<Askable, string>> = {
  max_steps: WHOLE_NUMBER,
  timeout: WHOLE_NUMBER,
  max_cost: "(?=.*[1-9])\\d{0,6}(\\.\\d+)?",
};

export function askToFill(title: string, blanks: Askable[]) {
  const values: Record<string, string> = {};
  return showDialog<Changes>((close) => (
    <Dialog
      title={title}
      close={close}
      action={{ label: t("blank.yes"), run: () => close(typed(values)) }}
    >
      {blanks.map((name) => (
        <Blank key={name} name={name} values={values} />
      ))}
    </Dialog>
  ));
}

function Blank({ name, values }: { name: Askable; values: Record<string, string> }) {
  const onInput = (event: Event) => {
    values[name] = (event.currentTarget as HTMLInputElement).value.trim();
  };
  const label = t(`blank.${name}`);
  if (name === "prompt" || name === "message") {
    return (
      <label>
        {label}
        <textarea rows={3} required onInput={onInput} />
      </label>
    );
  }
  return (
    <label>
      {label}
      <input class="mono" required pattern={PATTERNS[name] ?? ".*\\S.*"} onInput={onInput} />
    </label>
  );
}
