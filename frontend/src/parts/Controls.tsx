import type { Signal } from "@preact/signals";
import type { LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes } from "preact";
import { AGENTS, PERMISSIONS } from "../state/types";
import { t } from "../words";
import { CopiedIcon } from "./CopiedIcon";

type ButtonProps = ButtonHTMLAttributes<HTMLButtonElement> & { icon?: LucideIcon };

/** `disabled` only marks the button: the real attribute would take its focus away after a press. */
export const Button = ({ icon: Icon, children, disabled, onClick, ...rest }: ButtonProps) => (
  <button
    type="button"
    aria-disabled={disabled}
    onClick={disabled ? (event) => event.preventDefault() : onClick}
    {...rest}
  >
    {Icon && <Icon />}
    <span>{children}</span>
  </button>
);

export const IconButton = ({
  icon,
  label,
  ...rest
}: ButtonProps & { icon: LucideIcon; label: string }) => (
  <button type="button" class="icon" aria-label={label} title={label} {...rest}>
    <CopiedIcon of={icon} />
  </button>
);

/** The props that tie a field to a signal. */
export const bound = <T extends string>(to: Signal<T>) => ({
  value: to.value,
  onInput: (event: Event) => {
    to.value = (event.currentTarget as HTMLInputElement).value as T;
  },
});

export const Checkbox = ({ of, label }: { of: Signal<boolean>; label: string }) => (
  <label class="checkbox">
    <input
      type="checkbox"
      checked={of.value}
      onChange={(event) => {
        of.value = event.currentTarget.checked;
      }}
    />
    {label}
  </label>
);

type SegmentsProps<T> = { of: Signal<T>; all: readonly T[]; label: (value: T) => string };

/** A row of buttons, of which one is pressed. */
export function Segments<T extends string | number | boolean>({
  of,
  all,
  label,
}: SegmentsProps<T>) {
  return (
    <div class="segments">
      {all.map((value) => (
        <Button
          key={value}
          aria-pressed={of.value === value}
          onClick={() => {
            of.value = value;
          }}
        >
          {label(value)}
        </Button>
      ))}
    </div>
  );
}

export function submitOnCtrlEnter(event: KeyboardEvent) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    (event.currentTarget as HTMLFormElement).querySelector<HTMLElement>("[type=submit]")?.click();
  }
}

export const AgentOptions = () => (
  <>
    {Object.entries(AGENTS).map(([name, title]) => (
      <option key={name} value={name}>
        {title}
      </option>
    ))}
  </>
);

export const AgentField = <T extends string>({ of }: { of: Signal<T> }) => (
  <label>
    {t("form.agent")}
    <select {...bound(of)}>
      <AgentOptions />
    </select>
  </label>
);

export const PermissionOptions = () => (
  <>
    {PERMISSIONS.map((level) => (
      <option key={level} value={level}>
        {t(`permissions.${level}`)}
      </option>
    ))}
  </>
);

export const PermissionsField = <T extends string>({ of }: { of: Signal<T> }) => (
  <label>
    {t("form.permissions")}
    <select {...bound(of)}>
      <PermissionOptions />
    </select>
  </label>
);

export const ChecksField = ({ of }: { of: Signal<string> }) => (
  <label>
    {t("form.checks")}
    <textarea rows={2} class="mono" placeholder="pytest -q" {...bound(of)} />
    <small>{t("form.checks.hint")}</small>
  </label>
);
