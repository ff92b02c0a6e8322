import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Skeleton } from "./States";

/** Its parser is fetched only when it is needed, which spares the board's first load. */
export function Markdown({ text }: { text: string }) {
  const [shown, setShown] = useState<ComponentChildren>(null);
  useEffect(() => {
    void import("./markdownElements").then(({ render }) => setShown(render(text)));
  }, [text]);
  return shown ? <div class="markdown">{shown}</div> : <Skeleton />;
}
