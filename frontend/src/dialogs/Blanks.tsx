// Asking for the values that a remedy leaves open, such as a key or a check.
import { type Askable, type Changes, typed } from "../state/remedies";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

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
  const isNumber = name === "max_steps" || name === "timeout";
  return (
    <label>
      {label}
      <input
        class="mono"
        required
        pattern={isNumber ? "[1-9]\\d{0,5}" : ".*\\S.*"}
        onInput={onInput}
      />
    </label>
  );
}
