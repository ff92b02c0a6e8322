// Markdown as elements. Its HTML stays text, and its pictures are links, so nothing is fetched.
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { visible } from "../words";

// Past this it is shown plain: parsing what anyone may have written must not hang the page.
const LONGEST_PARSED = 100_000;

export function Markdown({ text }: { text: string }) {
  const shown = useMemo(() => {
    try {
      if (text.length <= LONGEST_PARSED) return all(lexer(visible(text)));
    } catch {} // It is nested too deeply.
    return <pre>{visible(text)}</pre>;
  }, [text]);
  return <div class="markdown">{shown}</div>;
}

const all = (tokens: Token[] = []): ComponentChildren => (tokens as MarkedToken[]).map(one);

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "heading":
      return h(`h${Math.min(token.depth + 1, 6)}`, null, all(token.tokens));
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "list":
      return h(token.ordered ? "ol" : "ul", { start: token.start || null }, all(token.items));
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <Outside href={token.href}>{all(token.tokens)}</Outside>;
    case "image":
      return <Outside href={token.href}>{token.text || token.href}</Outside>;
    case "table":
      return table(token);
    case "text":
      return token.tokens ? all(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "html":
      return token.raw.replace(/<!--.*?-->/gs, "");
    default:
      return null;
  }
}

const table = ({ header, rows }: Tokens.Table) => (
  <table>
    <thead>{row("th", header)}</thead>
    <tbody>{rows.map((cells) => row("td", cells))}</tbody>
  </table>
);

const row = (tag: string, cells: Tokens.TableCell[]) => (
  <tr>{cells.map((cell) => h(tag, null, all(cell.tokens)))}</tr>
);

export const Outside = ({ href, children }: { href: string; children: ComponentChildren }) =>
  /^https?:\/\//i.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );
