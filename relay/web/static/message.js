// One message, built from the tree that the server parsed.

import { ask } from "./api.js";
import { avatar, colour, complain, element, seatOf } from "./dom.js";

const PLAIN = new Set("p ul li blockquote em strong s code hr thead tbody tr".split(" "));

function build(node, room) {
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
    case "pre":
      return codeBlock(detail, children[0]);
    case "ol":
      return element("ol", { start: detail || 1 }, ...children);
    case "table":
      return element("div", { className: "table" }, element("table", {}, ...children));
    case "th":
    case "td":
      return element(kind, { className: detail.replace("text-align:", "align-") }, ...children);
    case "h1": case "h2": case "h3": case "h4": case "h5": case "h6":
      return element("h3", {}, ...children);
  }
  return element("span", {}, ...children);
}

// A button that app.js acts on.
export function action(name, value, className, ...children) {
  return element("button", { type: "button", name, value, className }, ...children);
}

function codeBlock(language, code) {
  const copy = element("button", { className: "link" }, "Copy");
  copy.onclick = () =>
    navigator.clipboard.writeText(code).then(() => (copy.textContent = "Copied"), complain);
  copy.onblur = () => (copy.textContent = "Copy");
  const caption = element("figcaption", {}, element("span", {}, language), navigator.clipboard && copy);
  return element("figure", {}, caption, element("pre", {}, element("code", {}, code)));
}

function remainder(message, room) {
  let start = message.shown;
  const label = () => `Show more (${(message.length - start).toLocaleString()} characters)`;
  const button = element("button", { className: "link" }, label());
  button.onclick = async () => {
    button.disabled = true;
    try {
      const piece = await ask(room, "text", { id: message.id, start });
      button.before(element("p", {}, piece.text));
      start = piece.end;
      button.textContent = label();
      button.hidden = start >= message.length;
    } catch (error) {
      complain(error);
    }
    button.disabled = false;
  };
  return button;
}

const CLOCK = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const MOMENT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat([], { dateStyle: "full" });

export function byline(message) {
  const at = message.at * 1000;
  const title = `#${message.id}, received ${MOMENT.format(at)}`;
  return element(
    "div",
    { className: "byline" },
    message.author
      ? element("b", { className: `author ${colour(message.author)}` }, message.author)
      : element("i", { className: "author" }, "unsigned"),
    element("time", { title }, message.written ? CLOCK.format(message.written * 1000) : message.stamp || CLOCK.format(at)),
    message.forwarded && element("span", { className: "tag" }, "forwarded by the host"),
    message.edited && element("span", { className: "tag edited" }, "edited"),
  );
}

export function quotation({ author, excerpt }) {
  return [element("b", {}, author ?? "unsigned"), " ", excerpt];
}

export function render(message, room) {
  const body = element("div", { className: "body" }, ...message.body.map((node) => build(node, room)));
  if (message.shown < message.length) body.append(remainder(message, room));
  const { quote } = message;
  const row = element(
    "article",
    { className: "message", id: `m${message.id}`, tabIndex: -1, message },
    avatar(message.author ?? "¶"),
    byline(message),
    quote && action("jump", quote.id, "quote", ...quotation(quote)),
    body,
    Object.assign(action("reply", message.id, "reply", "Reply"), { tabIndex: -1 }),
  );
  row.classList.toggle("for-me", Boolean(body.querySelector(".mine")));
  return row;
}

// Marks a row as carrying on from the one above it, or as the first of a day.
export function relate(row) {
  const [now, before] = [row.message, row.previousElementSibling?.message];
  if (!before) return row.classList.remove("follows");
  const day = DAY.format(now.at * 1000);
  if (day !== DAY.format(before.at * 1000)) row.dataset.day = day;
  const same = ["author", "stamp", "forwarded"].every((key) => now[key] === before[key]);
  row.classList.toggle("follows", same && now.at - before.at < 300 && !now.quote && !now.edited && !row.dataset.day);
}
