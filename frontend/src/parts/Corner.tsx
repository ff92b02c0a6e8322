// Jobs that no dialog shows, and how they ended.
import { CircleStop, X } from "lucide-preact";
import { jobs } from "../state/board";
import {
  cancel,
  claimed,
  dismiss,
  forget,
  give,
  type Notice,
  notices,
  showsOnCard,
} from "../state/orders";
import { type Subject, subjectOfJob } from "../state/subjects";
import { t, visible } from "../words";
import { IconButton } from "./Controls";
import { Remedies, type Retry } from "./Remedies";
import { Callout, Explanation, Progress } from "./States";

export function Corner() {
  const shown = jobs.value.filter(
    (job) =>
      !["refresh", "preview", "plan_preview"].includes(job.verb) &&
      !showsOnCard(job.verb, job.problem) &&
      !claimed.value.includes(job.id),
  );
  return (
    <div class="corner" aria-live="polite">
      {shown.map((job) =>
        job.ended ? (
          job.problem && (
            <Outcome
              key={job.id}
              {...job}
              order={job.order ?? undefined}
              about={subjectOfJob(job)}
              onDismiss={() => dismiss(job)}
            />
          )
        ) : (
          <div key={job.id} class="toast">
            <strong>{t(`do.${job.verb}`)}</strong>
            <Name of={subjectOfJob(job)} />
            <Progress job={job} />
            <IconButton icon={CircleStop} label={t("job.cancel")} onClick={() => cancel(job)} />
          </div>
        ),
      )}
      {notices.value.map((notice, index) => (
        <Outcome key={index} {...notice} onDismiss={() => forget(notice)} />
      ))}
    </div>
  );
}

const Name = ({ of }: { of?: Subject }) =>
  of?.name ? <p class="subject">{visible(of.name)}</p> : null;

function Outcome({
  verb,
  order,
  about,
  problem,
  isQueued,
  onDismiss,
}: Notice & { onDismiss: () => void }) {
  const action = verb && t(`do.${verb}`);
  const title = action ? t(problem ? "job.failed" : "job.done", { action }) : "";
  const retry: Retry | undefined = order && {
    verb: order.verb,
    run: (changes) => give({ ...order, ...changes }),
  };
  return (
    <div class="toast outcome">
      <Callout
        tone={problem ? "bad" : "good"}
        title={isQueued ? t("pull.queued") : title}
        isAlert={!!problem}
      >
        <Name of={about} />
        {problem && (
          <>
            <Explanation problem={problem} />
            <Remedies problem={problem} retry={retry} onChosen={onDismiss} />
          </>
        )}
      </Callout>
      <IconButton icon={X} label={t("dismiss")} onClick={onDismiss} />
    </div>
  );
}
