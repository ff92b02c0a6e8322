// How each of a check's tests has fared since the task began.
import type { Tone } from "../parts/States";
import type { Comparison } from "../state/types";
import { t, visible } from "../words";

const FATES = [
  ["newly_failing", "bad"],
  ["still_failing", "bad"],
  ["newly_skipped", "warn"],
  ["vanished", "warn"],
  ["fixed", "good"],
] as const satisfies [string, Tone][];

export const TestResults = ({ tests }: { tests: Comparison }) => (
  <dl class="test-results">
    {FATES.filter(([fate]) => tests[fate].length > 0).map(([fate, tone]) => {
      const count = tests.counts[fate] ?? tests[fate].length;
      const more = count - tests[fate].length;
      return (
        <div key={fate} class={tone}>
          <dt>
            {t(`tests.${fate}`)} ({count}):{" "}
          </dt>
          {tests[fate].map((name) => (
            <dd key={name}>
              <code>{visible(name)}</code>
            </dd>
          ))}
          {more > 0 && <dd class="muted">{t("tests.more", { count: more })}</dd>}
        </div>
      );
    })}
  </dl>
);
