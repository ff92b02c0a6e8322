// Starting a task or an issue, and filing an issue.
import { useSignal } from "@preact/signals";
import { AgentField, bound, Checkbox, ChecksField, PermissionsField } from "../parts/Controls";
import { OrderState } from "../parts/States";
import { setting } from "../state/board";
import { draft } from "../state/drafts";
import { useOrder } from "../state/hooks";
import { taskPath } from "../state/place";
import type { Changes } from "../state/remedies";
import type { Order, Report, Setting } from "../state/types";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

export const newTask = () => startWork();
export const newIssue = () => showDialog((close) => <NewIssue close={close} />);

export async function startWork(issue?: number) {
  const here = setting.peek();
  const task = await (here && showDialog<string>((close) => <Start {...{ close, here, issue }} />));
  if (task) location.hash = taskPath(task);
}

type StartProps = { close: (task?: string) => void; here: Setting; issue?: number };

function Start({ close, here, issue }: StartProps) {
  const [prompt, checks] = [draft(`prompt.${issue}`), draft("checks").text];
  const [name, folder] = [useSignal(""), useSignal(here.folder)];
  const [agent, permissions] = [useSignal(here.agent), useSignal(here.permissions)];
  const worktree = useSignal(here.is_repository);
  const order = useOrder<Report>();

  async function start(changes?: Changes) {
    const what: Order = issue
      ? { verb: "issue_start", issue }
      : { verb: "run", task: name.value.trim() || undefined, folder: folder.value.trim() };
    const started = await order.submit(
      {
        ...what,
        prompt: prompt.text.value || undefined,
        agent: agent.value,
        permissions: permissions.value,
        checks: checks.value.split("\n").filter((line) => line.trim()),
        worktree: worktree.value,
        ...changes,
      },
      prompt,
    );
    if (started) close(started.handle);
  }

  return (
    <Dialog
      title={issue ? `${t("do.issue_start")} #${issue}` : t("do.run")}
      close={close}
      isPending={order.isPending}
      action={{ label: t("form.start"), run: start }}
    >
      <label>
        {t(issue ? "form.notes" : "form.prompt")}
        <textarea rows={4} required={!issue} {...bound(prompt.text)} />
      </label>
      <ChecksField of={checks} />
      <div class="pair">
        <AgentField of={agent} />
        <PermissionsField of={permissions} />
      </div>
      {!issue && (
        <>
          <div class="pair">
            <label>
              {t("form.name")}
              <input placeholder={t("form.name.hint")} {...bound(name)} />
            </label>
            <label>
              {t("form.folder")}
              <input required {...bound(folder)} />
            </label>
          </div>
          <Checkbox of={worktree} label={t("form.worktree")} />
        </>
      )}
      <OrderState of={order} again={start} />
    </Dialog>
  );
}

function NewIssue({ close }: { close: () => void }) {
  const [title, body] = [draft("issue.title"), draft("issue.body")];
  const order = useOrder();

  async function file() {
    const words = { title: title.text.value, prompt: body.text.value };
    if (await order.submit({ verb: "issue_new", ...words }, title, body)) close();
  }

  return (
    <Dialog
      title={t("do.issue_new")}
      close={close}
      isPending={order.isPending}
      action={{ label: t("form.file"), run: file }}
    >
      <label>
        {t("form.title")}
        <input required maxLength={255} {...bound(title.text)} />
      </label>
      <label>
        {t("form.body")}
        <textarea rows={6} {...bound(body.text)} />
      </label>
      <OrderState of={order} again={file} />
    </Dialog>
  );
}
