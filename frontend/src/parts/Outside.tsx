import type { ComponentChildren } from "preact";

/** A link to another site. Any other kind of address stays text. */
export const Outside = ({ href, children }: { href: string; children: ComponentChildren }) =>
  /^https?:\/\//i.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );
