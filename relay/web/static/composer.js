// The box in which one writes, and the bar that says what is being answered.

import { ask, insist } from "./api.js";
import * as completion from "./completion.js";
import { $, complain, isTouch, sentence } from "./dom.js";
import { change, draftFor, EMPTY, hasDraft } from "./drafts.js";
import { quotation } from "./message.js";
import * as outbox from "./outbox.js";
import * as timeline from "./timeline.js";
import * as tray from "./tray.js";

const text = $("text");
let room = null;

export function whyClosed({ gone, ended, parent, read_only }) {
  if (gone) return sentence(gone);
  if (ended) return parent ? "This sub-room is closed." : "This room has ended.";
  return read_only ? "Your seat is read-only." : "";
}

export function show(next) {
  const moved = next.uid !== room?.uid;
  room = next;
  const why = whyClosed(room);
  // A draft stays in sight, to be copied.
  $("composer").hidden = Boolean(why) && !hasDraft(room);
  $("closed").hidden = !why;
  $("closed").textContent = hasDraft(room) ? `${why} Your unsent text is kept below.` : why;
  $("messages").classList.toggle("read-only", Boolean(why));
  text.placeholder = `Message #${room.label}`;
  if (moved || text.value !== draftFor(room).text) draw();
  fit();
}

export function focus() {
  // On a phone that would cover the messages with a keyboard.
  if (!isTouch()) ($("composer").hidden ? $("scroller") : text).focus();
}

export function reply(quote) {
  if (quote && whyClosed(room)) return;
  change(room, { replyTo: quote?.ref ?? null });
  drawReply(quote);
  text.focus();
}

// Asks what the answered message says now.
export async function refreshReply() {
  const [asked, ref] = [room, draftFor(room).replyTo];
  drawReply(ref && !room.gone ? { excerpt: null } : null);
  if (!ref || room.gone) return;
  const found = await insist(() => ask(asked, "find", { ref })).catch((error) => error);
  if (room.uid !== asked.uid || draftFor(room).replyTo !== ref) return;
  if (found.as_quote) drawReply(found.as_quote);
  if (found.code === "unknown_message") {
    change(room, { replyTo: null });
    drawReply(null);
    complain(new Error("the message that you were answering is no longer in the room"));
  }
}

function drawReply(quote) {
  $("replying").hidden = !quote;
  $("replying-to").replaceChildren(...(quote ? ["Replying to ", ...quotation(quote)] : []));
}

function draw() {
  text.value = draftFor(room).text;
  refreshReply();
  fit();
  completion.suggest(room);
}

function fit() {
  const isEmpty = !text.value.trim() && !draftFor(room).files.length;
  $("send").disabled = isEmpty || Boolean(whyClosed(room) || tray.unfinished(room).length);
  tray.show(room, !whyClosed(room));
  if (text.fitted === text.value) return;
  text.style.height = "auto";
  text.style.height = text.value ? `${text.scrollHeight}px` : "";
  text.fitted = text.scrollHeight ? text.value : null;
}

function send() {
  const [late] = tray.unfinished(room);
  if (late) complain(new Error(`not sent: ${late.name} is not uploaded yet`));
  if ($("send").disabled) return;
  outbox.send(room, draftFor(room));
  change(room, EMPTY);
  draw();
  complain(null);
  timeline.toEnd();
}

function press({ key, shiftKey, ctrlKey, metaKey }) {
  // A touch keyboard has no Shift+Enter, so there Enter starts a new line.
  if (key === "Enter" && (ctrlKey || metaKey || !(shiftKey || isTouch()))) send();
  else if (key === "ArrowUp" && !text.value) timeline.focus();
  else if (key === "Escape" && draftFor(room).replyTo) reply(null);
  else return false;
  return true;
}

text.onkeydown = (event) => {
  if (event.isComposing || event.altKey) return;
  if (completion.press(event) || press(event)) event.preventDefault();
};
text.oninput = () => {
  change(room, { text: text.value });
  fit();
  completion.suggest(room);
};
tray.events.addEventListener("changed", () => show(room));
$("cancel-reply").onclick = () => reply(null);
$("composer").onsubmit = (event) => {
  event.preventDefault();
  send();
  text.focus();
};
