// Asking before a task starts again from its base.
import { signal } from "@preact/signals";
import { AgentField } from "../parts/Controls";
import type { Changes } from "../state/remedies";
import type { Work } from "../state/types";
import { t } from "../words";
import { Dialog, showDialog } from "./Dialog";

export function askToRetry(work: Work) {
  const agent = signal(work.work_agent);
  return showDialog<Changes>((close) => (
    <Dialog
      title={t("again.title", { title: work.task })}
      close={close}
      action={{ label: t("do.retry"), run: () => close({ agent: agent.value }) }}
    >
      <p>{t("again.hint")}</p>
      <AgentField of={agent} />
    </Dialog>
  ));
}
