// Elements for the tree that the server has parsed from a message's text.

import { action, copier, element, seatOf } from "./dom.js";

const PLAIN = new Set("p ul ol blockquote em strong s code hr thead tbody tr".split(" "));
const marker = (typed) => element("span", { className: "marker" }, typed);

export function build(node, room) {
  if (typeof node === "string") return node;
  const [kind, detail, ...rest] = node;
  const children = rest.map((child) => build(child, room));
  if (PLAIN.has(kind)) return element(kind, {}, ...children);
  switch (kind) {
    case "a": {
      if (!/^(https?:\/\/|mailto:)/i.test(detail)) break;
      const away = { href: detail, title: detail, target: "_blank", rel: "noopener noreferrer" };
      return element("a", away, ...children);
    }
    case "mention": {
      const mine = [seatOf(room.me), "all"].includes(seatOf(detail));
      return element("span", { className: mine ? "mention mine" : "mention" }, ...children);
    }
    case "wikilink":
      if (!detail.startsWith("sub:")) return element("span", { className: "wikilink" }, ...children);
      return action("sub", detail.slice(4), "wikilink", ...children);
    case "pre": {
      const code = element("code", {}, ...children);
      const caption = element("figcaption", {}, element("span", {}, detail), copier(code.textContent));
      return element("figure", {}, caption, element("pre", {}, code));
    }
    case "token":
      return element("span", { className: `token-${detail}` }, ...children);
    case "li":
      return element("li", {}, marker(`${detail} `), element("div", {}, ...children));
    case "table":
      return element("div", { className: "table" }, element("table", {}, ...children));
    case "th":
    case "td":
      return element(kind, { className: detail.replace("text-align:", "align-") }, ...children);
    case "h1": case "h2": case "h3": case "h4": case "h5": case "h6":
      return element("h3", {}, marker(`${detail} `), ...children);
  }
  return element("span", {}, ...children);
}
