// Landing a task whose branch was pushed, and so may have a pull request waiting.
import { Button } from "../parts/Controls";
import { Callout } from "../parts/States";
import type { Work } from "../state/types";
import { t, visible } from "../words";
import { Dialog, showDialog } from "./Dialog";

export const askPushOrMerge = (work: Work, remote: string) =>
  showDialog<"push" | "merge">((close) => (
    <Dialog
      title={t("pushed.title", { title: work.task, remote: visible(remote) })}
      close={close}
      action={{ label: t("pushed.push"), run: () => close("push") }}
      extra={<Button onClick={() => close("merge")}>{t("pushed.merge")}</Button>}
    >
      {work.open_findings > 0 && (
        <Callout tone="warn" title={t("merge.findings", { count: work.open_findings })} />
      )}
      <p>{t("pushed.hint")}</p>
    </Dialog>
  ));
