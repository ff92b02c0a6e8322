import { FileDiff } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { LongList } from "../parts/LongList";
import { Blank, OnceLoaded } from "../parts/States";
import { useLoaded } from "../state/hooks";
import type { Diff } from "../state/types";
import { t, visible } from "../words";

type Line = { kind: string; text: string; before?: number; after?: number };

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const FILE = /^diff --git "?a\/(.*?)"? "?b\/(.*?)"?$/;
const NOT_NEWS = /^(index |--- |\+\+\+ |$)/;

export const DiffTab = ({ path, version }: { path: string; version: string }) => (
  <OnceLoaded of={useLoaded<Diff>(`${path}/diff`, version)}>
    {(diff) => <Changes {...diff} />}
  </OnceLoaded>
);

function Changes({ changes, patch, left_out }: Diff) {
  const lines = useMemo(() => [...linesOf(patch)], [patch]);
  const total = (side: "added" | "removed") => changes.reduce((sum, each) => sum + each[side], 0);
  return (
    <>
      {changes.length ? (
        <p>
          {t("diff.files", { count: changes.length })}{" "}
          <span class="state good">+{total("added")}</span>{" "}
          <span class="state bad">−{total("removed")}</span>
        </p>
      ) : (
        <Blank icon={FileDiff}>{t("diff.empty")}</Blank>
      )}
      <div class="diff">
        <LongList items={lines} rowHeight={20} row={row} />
      </div>
      {left_out.length > 0 && (
        <p class="muted">{t("diff.leftOut", { paths: visible(left_out.join(", ")) })}</p>
      )}
    </>
  );
}

const row = ({ kind, text, before, after }: Line) => (
  <div class={`line ${kind}`} data-before={before} data-after={after}>
    <span>{visible(text)}</span>
  </div>
);

function* linesOf(patch: string): Generator<Line> {
  let [before, after, isInHunk] = [0, 0, false];
  for (const text of patch.split("\n")) {
    const [file, hunk] = [FILE.exec(text), HUNK.exec(text)];
    if (file) {
      isInHunk = false;
      yield { kind: "file", text: [...new Set(file.slice(1))].join(" → ") };
    } else if (hunk) {
      [before, after, isInHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      yield { kind: "hunk", text };
    } else if (isInHunk && text[0] === "+") yield { kind: "added", text, after: after++ };
    else if (isInHunk && text[0] === "-") yield { kind: "removed", text, before: before++ };
    else if (isInHunk && text[0] === " ")
      yield { kind: "same", text, before: before++, after: after++ };
    else if (!NOT_NEWS.test(text)) yield { kind: "hunk", text };
  }
}
