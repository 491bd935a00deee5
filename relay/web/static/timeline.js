// The messages on the screen: a window onto the room, which slides as the reader scrolls.

import { ask, insist } from "./api.js";
import { $, complain } from "./dom.js";
import { relate, render } from "./message.js";
import * as place from "./place.js";
import { LOCAL } from "./storage.js";

const PAGE = 60;
const MAX_ROWS = 600;
// Further behind than this many lines, the reader at the end skips to the newest.
const BURST = 600;
// A file is measured in bytes. About so many make a line.
const LINE = 50;
// How near an edge, in pixels, the next page is fetched.
const REACH = 900;
// How near the end counts as being at it.
const SLACK = 30;

const [scroller, list] = [$("scroller"), $("messages")];
// Where the reader was in each room that was left.
const left = new Map();
let room = null;
// What is loaded. It is replaced at each jump, so that a late answer can tell that it is late.
let view = null;
// The place of the "new since" line. It stays there while the reader is in the room.
let since = null;
// The reader has come, or come back, and has yet to be taken to that line.
let isArriving = false;

const head = () => room.mark[0];
const isBehind = () => view.newer || view.head !== head();

export function show(next) {
  const moved = next.uid !== room?.uid || next.gone !== room.gone;
  if (moved && view) left.set(room.uid, here());
  room = next;
  const { opening, is_stale } = room.standing;
  const isBack = isArriving && !document.hidden && view?.pinned;
  isArriving = document.hidden || (is_stale && (moved || isArriving));
  if (!moved) return isBack && opening && opening !== since ? toUnread(opening, false) : fill();
  list.replaceChildren();
  $("beginning").textContent = room.gone ? "" : "Loading…";
  const before = left.get(room.uid) ?? {};
  since = opening;
  if (opening && !before.at) toUnread(opening, false);
  else load(before);
}

export function toUnread(id, withFocus = true) {
  since = id;
  load({ at: { id }, focus: withFocus && id });
}

// An `opening` has the message to be `at`, with its `depth` if it has had one, and the row to `focus`.
function load(opening) {
  // `head` is the room's end as of the last call, and `read` the place up to which rows are loaded.
  // A `pinned` view follows the end. The keyboard was last on the row `current`.
  view = { opening, pinned: !opening.at, read: 0, older: false, newer: false, current: opening.current };
  fill();
}

function here() {
  if (view.opening) return view.opening;
  const focus = view.hasKeyboard && view.current;
  return { at: !view.pinned && place.note(view.current), current: view.current, focus };
}

// Fetches the rows again, and keeps the reader's place.
export function reload() {
  const opening = here();
  load({ ...opening, focus: list.contains(document.activeElement) && view.current });
}

export const jump = (id) => load({ at: { id }, focus: id, isTarget: true });

export function toEnd(withFocus = false) {
  if (view.opening || isBehind()) return load({ focus: withFocus && Infinity });
  view.pinned = true;
  scroller.scrollTop = scroller.scrollHeight;
  if (withFocus) list.lastChild?.focus({ preventScroll: true });
  fill();
}

// Moves the keyboard to the row that it was last on, if that is in view.
export function focus() {
  const rows = place.rowsInView();
  const current = !view.pinned && rows.find((row) => row.message.id === view.current);
  (current || rows.at(-1))?.focus({ preventScroll: true });
}

// One call at a time, so that a burst costs only as many as the page has time for.
async function fill() {
  const [mine, asked] = [view, room];
  const get = (args) => insist(() => mine === view && ask(asked, "page", { limit: PAGE, ...args }));
  settle();
  if (mine.busy || room.gone) return;
  mine.busy = true;
  try {
    for (let step; mine === view && (step = nextStep()); ) {
      const [wanted, apply] = step;
      const end = head();
      const pages = await Promise.all(wanted.map(get));
      if (mine !== view) return;
      if (apply !== prepend) view.head = end;
      apply(...pages);
      const start = list.children.length ? `This is the start of #${room.label}.` : "No messages yet.";
      resizing(() => ($("beginning").textContent = view.older ? "Loading earlier messages…" : start));
      settle();
    }
  } catch (error) {
    if (mine === view) complain(error);
  } finally {
    mine.busy = false;
  }
}

function nextStep() {
  const lines = (head() - view.read) / (room.seat === LOCAL ? LINE : 1);
  const id = view.opening?.at?.id;
  if (id) return [[{ before: id }, { after: id - 1 }], replace];
  if (view.opening || (isBehind() && view.pinned && lines > BURST)) return [[{}], replace];
  if (isBehind() && (view.pinned || place.below() < REACH || list.children.length + lines < MAX_ROWS)) {
    return [[{ after: view.read, limit: 3 * PAGE }], append];
  }
  if (view.older && scroller.scrollTop < REACH && list.firstChild) {
    return [[{ before: list.firstChild.message.id }], prepend];
  }
}

const rowsOf = (page) => page.messages.map((message) => render(message, room));

function replace(earlier, later) {
  const { at, focus, isTarget } = view.opening ?? { focus: list.contains(document.activeElement) && Infinity };
  list.replaceChildren(...rowsOf(earlier), ...(later ? rowsOf(later) : []));
  [...list.children].forEach(relate);
  const { position } = later ?? earlier;
  Object.assign(view, { opening: null, read: position, older: earlier.has_more, newer: later?.has_more });
  drawLine();
  const row = at && place.rowNear(at.id);
  if (row && at.depth === undefined) (isTarget ? place.centre : place.toTop)(row);
  else place.restore(at);
  if (isTarget && row?.message.id !== at.id) complain(new Error("that message is no longer in the room"));
  else if (isTarget) row.classList.add("target");
  if (focus) place.rowNear(focus)?.focus({ preventScroll: true });
}

function append(page) {
  const rows = rowsOf(page);
  keepingPlace(() => {
    page.updated.forEach(update);
    list.append(...rows);
    rows.forEach(relate);
    for (; list.children.length > MAX_ROWS; view.older = true) list.firstChild.remove();
  });
  Object.assign(view, { read: page.position, newer: page.has_more });
}

// A message that was continued or edited keeps its place. One above the loaded rows is left out.
function update(message) {
  const next = [...list.children].find((row) => row.message.id >= message.id);
  const old = next?.message.id === message.id ? next : null;
  if (!old && view.older && next === list.firstChild) return;
  const [row, hadFocus] = [render(message, room), old === document.activeElement];
  list.insertBefore(row, next ?? null);
  old?.remove();
  if (hadFocus) row.focus({ preventScroll: true });
  [row, row.nextElementSibling].filter(Boolean).forEach(relate);
}

function prepend(page) {
  const [rows, first] = [rowsOf(page), list.firstChild];
  keepingPlace(() => {
    list.prepend(...rows);
    [...rows, first].forEach(relate);
    while (list.children.length > MAX_ROWS) {
      Object.assign(view, { read: list.lastChild.message.id - 1, newer: true });
      list.lastChild.remove();
    }
  });
  view.older = page.has_more;
}

// For a change to the height of rows.
export function resizing(change) {
  keepingPlace(change);
  if (view.pinned) scroller.scrollTop = scroller.scrollHeight;
}

function keepingPlace(change) {
  const before = !view.pinned && place.note(view.current);
  change();
  drawLine();
  place.restore(before);
}

function drawLine() {
  const row = since && [...list.children].find((each) => each.message.id >= since);
  const isFurtherUp = row === list.firstChild && view.older && row.message.id > since;
  place.drawLine(isFurtherUp ? null : row);
}

function settle() {
  if (!view.pinned && !view.opening && !isBehind()) view.pinned = place.below() < SLACK;
  view.anchor = !view.pinned && !view.opening && place.note(view.current);
  if (view.pinned || view.leftAt === undefined) view.leftAt = head();
  const news = head() > view.leftAt;
  $("latest").hidden = view.pinned;
  $("latest").textContent = news ? "New messages ↓" : "Jump to the latest ↓";
  $("latest").classList.toggle("news", news);
}

let lastTop = 0;
scroller.onscroll = () => {
  // Only the reader's own move upward lets go of the end: a burst or a resize must not.
  if (scroller.scrollTop < lastTop && place.below() >= SLACK && !view.opening) view.pinned = false;
  lastTop = scroller.scrollTop;
  fill();
};

const resizes = new ResizeObserver(() => {
  if (!view) return;
  if (view.pinned) scroller.scrollTop = scroller.scrollHeight;
  else place.restore(view.anchor);
  fill();
});
resizes.observe(scroller);
$("latest").onclick = (event) => toEnd(!event.pointerType);

document.addEventListener("focusin", ({ target }) => {
  const row = target.closest(".message");
  if (row) Object.assign(view, { current: row.message.id, hasKeyboard: true });
  else if (target === $("text") && view) view.hasKeyboard = false;
});

scroller.onkeydown = (event) => {
  const row = event.target.message && event.target;
  if (event.altKey || event.ctrlKey || event.metaKey || (!row && event.target !== scroller)) return;
  if (event.key === "End") toEnd(true);
  else if (event.key === "ArrowUp") row ? row.previousElementSibling?.focus() : focus();
  else if (!row) return;
  else if (event.key === "ArrowDown") (row.nextElementSibling ?? (isBehind() ? row : $("text"))).focus();
  else if (event.key === "r") row.querySelector(".reply").click();
  else if (event.key === "s") row.querySelector(".show-source").click();
  else return;
  event.preventDefault();
};
