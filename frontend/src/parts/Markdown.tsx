import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { visible } from "../words";
import { Skeleton } from "./States";

/** Its parser is fetched only when it is needed, which spares the board's first load. */
export function Markdown({ text }: { text: string }) {
  const [shown, setShown] = useState<ComponentChildren>(null);
  useEffect(() => {
    void import("./markdownElements").then(
      ({ render }) => setShown(render(text)),
      () => setShown(<pre>{visible(text)}</pre>), // The board is out of reach.
    );
  }, [text]);
  return shown ? <div class="markdown">{shown}</div> : <Skeleton />;
}
