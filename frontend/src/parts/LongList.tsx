// A list of any length. Only the blocks of rows near the screen are drawn; the rest keep their room.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const BLOCK = 50;

type Props<T> = {
  items: T[];
  /** A guess in pixels, for rows that have never been drawn. */
  rowHeight: number;
  row: (item: T) => ComponentChildren;
  opensAtEnd?: boolean;
};

export function LongList<T>({ items, rowHeight, row, opensAtEnd }: Props<T>) {
  const blocks = Math.ceil(items.length / BLOCK);
  return (
    <>
      {Array.from({ length: blocks }, (_, index) => (
        <Block
          key={index}
          guess={Math.min(BLOCK, items.length - index * BLOCK) * rowHeight}
          isNearAtFirst={opensAtEnd ? index >= blocks - 2 : index === 0}
          rows={() => items.slice(index * BLOCK, (index + 1) * BLOCK).map(row)}
        />
      ))}
    </>
  );
}

type BlockProps = { guess: number; isNearAtFirst: boolean; rows: () => ComponentChildren };

function Block({ guess, isNearAtFirst, rows }: BlockProps) {
  const element = useRef<HTMLDivElement>(null);
  const measured = useRef(0);
  const [isNear, setNear] = useState(isNearAtFirst);

  useLayoutEffect(() => {
    const block = element.current as HTMLDivElement;
    const observer = new IntersectionObserver(
      (changes) => {
        if (block.firstChild) measured.current = block.getBoundingClientRect().height;
        setNear(changes.at(-1)?.isIntersecting ?? false);
      },
      { root: block.closest(".scroller"), rootMargin: "800px" },
    );
    observer.observe(block);
    return () => observer.disconnect();
  }, []);

  const height = isNear ? undefined : `${measured.current || guess}px`;
  return (
    <div ref={element} class={isNear ? undefined : "room"} style={{ height }}>
      {isNear && rows()}
    </div>
  );
}
