import { FileText } from "lucide-preact";
import { Markdown } from "../parts/Markdown";
import { Blank, Callout, Lines, OnceLoaded, type Tone } from "../parts/States";
import { useLoaded } from "../state/hooks";
import type { Scenario, TaskHandoff } from "../state/types";
import { t } from "../words";

// The front matter, Onward's comments and the transcripts' paths are for programs.
export const NOT_FOR_READING =
  /^---\r?\n.*?\n---\r?\n|(?<=\n)<!--[^\n]*-->|\n## Transcripts\r?\n.*?(?=\n## |$)/gs;
const TONES: Record<Scenario, Tone> = {
  complete: "good",
  clean: "good",
  incomplete: "info",
  stale: "warn",
  diverged: "warn",
  unknown: "warn",
};

export function HandoffTab({ path, version }: { path: string; version: string }) {
  const handoff = useLoaded<TaskHandoff>(`${path}/handoff`, version);
  if (handoff.problem?.kind === "no_handoff") {
    return <Blank icon={FileText}>{t("handoff.empty")}</Blank>;
  }
  return (
    <OnceLoaded of={handoff}>
      {({ text, check: { scenario, drift, warnings } }) => (
        <>
          <section aria-label={t("drift")}>
            <Callout tone={drift[0] ? "warn" : TONES[scenario]} title={t(`scenario.${scenario}`)}>
              {!drift[0] && t("drift.none")}
              <Lines lines={[...drift.map((each) => each.message), ...warnings]} />
            </Callout>
          </section>
          <Markdown text={text.replace(NOT_FOR_READING, "")} />
        </>
      )}
    </OnceLoaded>
  );
}
