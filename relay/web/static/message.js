// One message as a row.

import { ask } from "./api.js";
import { byline, dayOf } from "./byline.js";
import { action, avatar, complain, element } from "./dom.js";
import { card } from "./files.js";
import { build } from "./markup.js";

export function quotation({ author, excerpt }) {
  if (excerpt === null) return [element("i", {}, "an earlier message")];
  return [element("b", {}, author ?? "unsigned"), " ", excerpt];
}

export function render(message, room) {
  const { id, answers } = message;
  const body = element("div", { className: "body" }, ...message.body.map((node) => build(node, room)));
  if (message.shown < message.length) body.append(remainder(message, room, message.shown));
  const tools = [action("reply", id, "reply", "Reply"), sourceSwitch(message, room, body)];
  // A row's keys reach these, so that Tab need not stop at each.
  for (const tool of tools) Object.assign(tool, { tabIndex: -1, title: `Key: ${tool.textContent[0].toLowerCase()}` });
  return element(
    "article",
    { className: message.for_me ? "message for-me" : "message", id: `m${id}`, tabIndex: -1, message },
    avatar(message.author ?? "¶"),
    byline(message),
    answers && action("answered", answers.ref, "quote", ...quotation(answers)),
    body,
    message.files.length && element("div", { className: "files" }, ...message.files.map((file) => card(file, room))),
    element("div", { className: "tools" }, ...tools),
  );
}

const textOf = (message, room, start) => ask(room, "text", { ref: message.as_quote.ref, start });

function remainder(message, room, start) {
  const left = (message.length - start).toLocaleString();
  const button = element("button", { className: "link" }, `Show more (${left} characters)`);
  button.onclick = async () => {
    const piece = await textOf(message, room, start).catch(complain);
    if (!piece || !button.isConnected) return;
    const next = piece.end < message.length ? [remainder(message, room, piece.end)] : [];
    const row = button.closest(".message");
    button.replaceWith(element("p", {}, piece.text), ...next);
    row.focus({ preventScroll: true });
  };
  return button;
}

// Swaps the body for the text as it was typed, and back.
function sourceSwitch(message, room, body) {
  const button = element("button", { type: "button", className: "show-source", ariaPressed: "false" }, "Source");
  const source = element("div", { className: "body source" });
  button.onclick = async () => {
    if (source.isConnected) {
      source.replaceWith(body);
    } else {
      const piece = await textOf(message, room, 0).catch(complain);
      if (!piece) return;
      source.replaceChildren(element("p", {}, piece.text));
      if (piece.end < message.length) source.append(remainder(message, room, piece.end));
      body.replaceWith(source);
    }
    button.ariaPressed = source.isConnected;
  };
  return button;
}

const isTagged = (message) => message.edited || message.is_question;

// Marks a row as the first of a day, or as carrying on from the one above it.
export function relate(row) {
  const [now, above] = [row.message, row.previousElementSibling];
  row.day = dayOf(now) || above?.day;
  if (row.day && row.day !== above?.day) row.dataset.day = row.day;
  else delete row.dataset.day;
  const same = ["author", "stamp", "heading", "forwarded"].every((key) => now[key] === above?.message[key]);
  const standsOut = now.answers || isTagged(now) || (above && isTagged(above.message)) || row.dataset.day;
  row.classList.toggle("follows", same && !standsOut);
}
