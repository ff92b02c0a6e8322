// Markdown as elements. Its HTML stays text, and its pictures are links, so nothing is fetched.
import MarkdownIt from "markdown-it";
import { type ComponentChildren, h } from "preact";
import { visible } from "../words";
import { Outside } from "./Outside";

// This parser is built to take linear time, and anyone may have written an issue.
const parser = new MarkdownIt({ html: false });

type Token = ReturnType<typeof parser.parse>[number];

export const render = (text: string) => elementsOf(parser.parse(text, {}).values());

/** Takes tokens up to the one that closes the element which they are in. */
function elementsOf(tokens: Iterator<Token>): ComponentChildren[] {
  const children = [];
  for (let next = tokens.next(); !next.done && next.value.nesting >= 0; next = tokens.next()) {
    children.push(next.value.nesting ? parent(next.value, elementsOf(tokens)) : leaf(next.value));
  }
  return children;
}

function parent(token: Token, children: ComponentChildren) {
  if (token.hidden) return children;
  if (token.tag === "a") return <Outside href={String(token.attrGet("href"))}>{children}</Outside>;
  // The page has the h1.
  const tag = token.tag.replace(/^h([1-5])$/, (_, level) => `h${Number(level) + 1}`);
  return h(tag, { start: token.attrGet("start") }, children);
}

function leaf(token: Token): ComponentChildren {
  const text = visible(token.content);
  switch (token.type) {
    case "inline":
      return elementsOf((token.children ?? []).values());
    case "fence":
    case "code_block":
      return <pre>{text}</pre>;
    case "code_inline":
      return <code>{text}</code>;
    case "image":
      return <Outside href={String(token.attrGet("src"))}>{text || token.attrGet("src")}</Outside>;
    case "hr":
    case "softbreak":
    case "hardbreak":
      return h(token.tag, null);
    default:
      return text;
  }
}
