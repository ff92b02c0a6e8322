// A titled list in the description of a parcel.
import type { FileChange } from "../state/types";
import { t } from "../words";
import { Lines } from "./States";

const LISTED = 30;

export function Part({ title, lines }: { title: string; lines: string[] }) {
  if (!lines.length) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <Lines lines={lines.slice(0, LISTED)} />
      {lines.length > LISTED && (
        <details>
          <summary>{t("showAll", { count: lines.length })}</summary>
          <Lines lines={lines.slice(LISTED)} />
        </details>
      )}
    </section>
  );
}

export function changeLine({ path, change }: FileChange) {
  const kind = change === "added" || change === "deleted" ? change : "modified";
  return t(`change.${kind}`, { path: `\`${path}\`` });
}
