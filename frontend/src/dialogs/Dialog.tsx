import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { type ComponentChildren, Fragment } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button, IconButton, submitOnCtrlEnter } from "../parts/Controls";
import { t } from "../words";

export type Close<T> = (answer?: T) => void;

const open = signal<{ id: string; content: ComponentChildren }[]>([]);

export const isDialogOpen = () => open.peek().length > 0;

/** Resolves with its answer, or with nothing if it is cancelled. */
export function showDialog<T>(draw: (close: Close<T>) => ComponentChildren) {
  const [id, opener] = [crypto.randomUUID(), document.activeElement as HTMLElement | null];
  return new Promise<T | undefined>((resolve) => {
    const content = draw((answer) => {
      if (!open.value.some((each) => each.id === id)) return;
      open.value = open.value.filter((each) => each.id !== id);
      setTimeout(() => (opener?.isConnected ? opener : document.querySelector("main"))?.focus());
      resolve(answer);
    });
    open.value = [...open.value, { id, content }];
  });
}

export const Dialogs = () => (
  <>
    {open.value.map(({ id, content }) => (
      <Fragment key={id}>{content}</Fragment>
    ))}
  </>
);

type Props = {
  title: string;
  close: () => void;
  action?: { label: string; run: () => void; disabled?: boolean };
  // While an order is under way or over, closing undoes nothing, so the button does not say Cancel.
  isPending?: boolean;
  isOver?: boolean;
  extra?: ComponentChildren;
  children: ComponentChildren;
};

export function Dialog({ title, close, action, isPending, isOver, extra, children }: Props) {
  const [element, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => element.current?.showModal(), []);
  const submit = (event: Event) => {
    event.preventDefault();
    action?.run();
  };
  return (
    <dialog ref={element} aria-labelledby={id} onClose={() => close()}>
      <form onSubmit={submit} onKeyDown={submitOnCtrlEnter}>
        <h2 id={id}>{title}</h2>
        <div class="body">{children}</div>
        {action && (
          <footer>
            <Button onClick={() => close()}>{t(isPending || isOver ? "dismiss" : "cancel")}</Button>
            <Button type="submit" class="primary" disabled={isPending || action.disabled}>
              {action.label}
            </Button>
            {extra}
          </footer>
        )}
        {!action && <IconButton icon={X} label={t("dismiss")} onClick={() => close()} />}
      </form>
    </dialog>
  );
}
