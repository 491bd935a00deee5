// Writing: drafts, replies, completing names, and sending in order until the relay has it.

import { ask, insist, random } from "./api.js";
import { $, complain, element } from "./dom.js";
import { quotation } from "./message.js";
import * as timeline from "./timeline.js";

const [text, names] = [$("text"), $("names")];
const drafts = new Map();
let room = null;
let sending = Promise.resolve();

function draftFor({ uid }) {
  if (!drafts.has(uid)) drafts.set(uid, { text: "", replyTo: null });
  return drafts.get(uid);
}

export function show(next) {
  const moved = next.uid !== room?.uid;
  room = next;
  const ended = room.parent ? "This sub-room is closed." : "This room has ended.";
  const why = room.ended ? ended : room.read_only ? "Your seat is read-only." : "";
  $("composer").hidden = Boolean(why);
  $("closed").hidden = !why;
  $("closed").textContent = why;
  $("messages").classList.toggle("read-only", Boolean(why));
  text.placeholder = `Message #${room.label}`;
  if (moved) draw();
}

export function focus() {
  // On a phone that would cover the messages with a keyboard.
  if (!matchMedia("(pointer: coarse)").matches) ($("composer").hidden ? $("scroller") : text).focus();
}

export function reply(message) {
  draftFor(room).replyTo = message;
  draw();
  text.focus();
}

function draw() {
  const draft = draftFor(room);
  text.value = draft.text;
  $("replying").hidden = !draft.replyTo;
  if (draft.replyTo) $("replying-to").replaceChildren("Replying to ", ...quotation(draft.replyTo));
  edited();
}

function edited() {
  draftFor(room).text = text.value;
  $("send").disabled = !text.value.trim();
  text.style.height = "auto";
  text.style.height = `${text.scrollHeight}px`;
  suggest();
}

function suggest() {
  const typed = /(?:^|[^\w@])@{1,3}([\w-]*)$/.exec(text.value.slice(0, text.selectionStart).slice(-80))?.[1];
  const others = room.members.filter((member) => member.allowed && member.name !== room.me);
  const fits = (name) => name.toLowerCase().startsWith(typed.toLowerCase()) && name !== typed;
  const found = typed === undefined ? [] : [...others.map((each) => each.name), "all"].filter(fits);
  names.replaceChildren(
    ...found.slice(0, 8).map((name) => {
      const option = element("li", { role: "option", id: `name-${name}` }, `@${name}`);
      option.onmousedown = (event) => event.preventDefault();
      option.onclick = () => {
        text.setRangeText(`${name} `, text.selectionStart - typed.length, text.selectionStart, "end");
        edited();
      };
      return option;
    }),
  );
  names.hidden = !found.length;
  choose(names.firstChild);
}

function choose(option) {
  for (const each of names.children) each.ariaSelected = each === option;
  text.setAttribute("aria-activedescendant", option?.id ?? "");
}

function send() {
  const [to, draft] = [room, draftFor(room)];
  if (!draft.text.trim()) return;
  // The relay stores a client_id once, so sending again after a lost answer is harmless.
  const post = { text: draft.text, reply_to: draft.replyTo?.id, client_id: random() };
  const pending = element("p", {}, `Sending: ${draft.text.slice(0, 200)}`);
  $("outbox").append(pending);
  drafts.delete(to.uid);
  draw();
  complain(null);
  timeline.toEnd();
  sending = sending
    .then(() => insist(() => ask(to, "post", post)))
    .catch((error) => {
      const since = draftFor(to).text;
      drafts.set(to.uid, { ...draft, text: since ? `${draft.text}\n${since}` : draft.text });
      draw();
      complain(new Error(`not sent: ${error.message}`));
    })
    .finally(() => pending.remove());
}

function pressInNames(key) {
  const chosen = names.querySelector("[aria-selected=true]");
  if (key === "ArrowDown") choose(chosen.nextSibling ?? names.firstChild);
  else if (key === "ArrowUp") choose(chosen.previousSibling ?? names.lastChild);
  else if (key === "Tab" || key === "Enter") chosen.click();
  else if (key === "Escape") names.hidden = true;
  else return false;
  return true;
}

function press({ key, shiftKey }) {
  if (key === "Enter" && !shiftKey) send();
  else if (key === "ArrowUp" && !text.value) timeline.focusLast();
  else if (key === "Escape" && draftFor(room).replyTo) reply(null);
  else return false;
  return true;
}

text.onkeydown = (event) => {
  if (event.isComposing || event.altKey) return;
  if (names.hidden ? press(event) : pressInNames(event.key)) event.preventDefault();
};
text.oninput = edited;
text.onblur = () => (names.hidden = true);
$("cancel-reply").onclick = () => reply(null);
$("composer").onsubmit = (event) => {
  event.preventDefault();
  send();
  text.focus();
};
window.onbeforeunload = (event) => {
  if ($("outbox").children.length) event.preventDefault();
};
