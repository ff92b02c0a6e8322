// A list of any length. Only the rows near the screen are drawn; the rest keep their room.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

// Rows are in blocks, and those in larger ones, so that a long list has few to look after.
const BLOCK = 40;
const SIZES = [BLOCK * BLOCK, BLOCK];

type Props<T> = {
  items: T[];
  /** A guess in pixels, for rows that have never been drawn. */
  rowHeight: number;
  row: (item: T) => ComponentChildren;
  opensAtEnd?: boolean;
};

export function LongList<T>({ items, rowHeight, row, opensAtEnd }: Props<T>) {
  const isSeenFirst = (start: number, end: number) =>
    opensAtEnd ? end > items.length - BLOCK : start === 0;

  function blocks(from: number, to: number, [size, ...smaller]: number[]): ComponentChildren {
    if (!size) return items.slice(from, to).map(row);
    return Array.from({ length: Math.ceil((to - from) / size) }, (_, index) => {
      const start = from + index * size;
      const end = Math.min(start + size, to);
      return (
        <Block
          key={start}
          guess={(end - start) * rowHeight}
          isNearAtFirst={isSeenFirst(start, end)}
          rows={() => blocks(start, end, smaller)}
        />
      );
    });
  }

  return blocks(0, items.length, SIZES);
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
