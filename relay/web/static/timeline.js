// The messages on the screen: a window onto the room, which slides as the reader scrolls.

import { ask, insist } from "./api.js";
import { $, complain } from "./dom.js";
import { relate, render } from "./message.js";

const PAGE = 60;
const MAX_ROWS = 600;
// Further behind than this many lines, the reader at the end skips to the newest.
const BURST = 600;
// How near an edge, in pixels, the next page is fetched.
const REACH = 900;
// How near the end counts as being at it.
const SLACK = 30;

const [scroller, list] = [$("scroller"), $("messages")];
const below = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

let room = null;
// What is loaded. It is replaced at each jump, so that a late answer can tell that it is late.
let view = null;

export function show(next) {
  const moved = next.uid !== room?.uid;
  room = next;
  if (moved) {
    list.replaceChildren();
    $("beginning").textContent = "Loading…";
    jump();
  } else {
    fill();
  }
}

// Goes to a message, or to the end.
export function jump(id) {
  if (id && $(`m${id}`)) return reveal(id);
  // `head` is the room's last line as of the last call, `cursor` the log's end in its answer, and
  // `read` the line up to which rows are loaded. A `pinned` view follows the end.
  view = { target: id, pinned: !id, cursor: null, read: 0, older: false, busy: false };
  fill();
}

function reveal(id) {
  const row = $(`m${id}`);
  if (!row) return complain(new Error("that message is no longer in the room"));
  view.pinned = false;
  list.querySelector(".target")?.classList.remove("target");
  row.classList.add("target");
  row.scrollIntoView({ block: "center" });
  row.focus({ preventScroll: true });
}

// One call at a time, so that a burst costs only as many as the page has time for.
async function fill() {
  const mine = view;
  settle();
  if (mine.busy) return;
  mine.busy = true;
  try {
    for (let step; mine === view && (step = nextStep()); ) {
      const [args, apply] = step;
      if (apply !== prepend) view.head = room.head;
      const call = () => mine === view && ask(room, "page", { limit: PAGE, ...args });
      const page = await insist(call);
      if (mine !== view) return;
      apply(page);
      const start = list.children.length ? `This is the start of #${room.label}.` : "No messages yet.";
      $("beginning").textContent = view.older ? "Loading earlier messages…" : start;
      if (view.pinned) scroller.scrollTop = scroller.scrollHeight;
      settle();
    }
  } catch (error) {
    if (mine === view) complain(error);
  } finally {
    mine.busy = false;
  }
}

function nextStep() {
  const behind = room.head - view.read;
  const moved = room.head !== view.head || view.read < view.cursor?.[0];
  if (!view.cursor || (moved && view.pinned && behind > BURST)) {
    return [view.target ? { before: view.target + 1 } : {}, replace];
  }
  if (moved && (view.pinned || below() < REACH || list.children.length + behind < MAX_ROWS)) {
    return [{ after: view.read, cursor: view.cursor, limit: 3 * PAGE }, append];
  }
  if (view.older && scroller.scrollTop < REACH) {
    return [{ before: list.firstChild.message.id }, prepend];
  }
}

const rowsOf = (page) => page.messages.map((message) => render(message, room));

function replace(page) {
  const { target } = view;
  list.replaceChildren(...rowsOf(page));
  [...list.children].forEach(relate);
  const read = target ?? page.cursor[0];
  Object.assign(view, { target: undefined, cursor: page.cursor, read, older: page.has_more });
  if (target) reveal(target);
}

function append(page) {
  if (page.stale) return Object.assign(view, { cursor: null, pinned: true });
  const rows = rowsOf(page);
  keepingPlace(() => {
    page.updated.forEach(update);
    list.append(...rows);
    rows.forEach(relate);
    for (; list.children.length > MAX_ROWS; view.older = true) list.firstChild.remove();
  });
  view.cursor = page.cursor;
  view.read = page.has_more ? page.position : page.cursor[0];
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
      list.lastChild.remove();
      view.read = list.lastChild.message.id;
    }
  });
  view.older = page.has_more;
}

function keepingPlace(change) {
  const { top } = scroller.getBoundingClientRect();
  const anchor = [...list.children].find((row) => row.getBoundingClientRect().bottom > top);
  const before = anchor?.getBoundingClientRect().bottom;
  change();
  if (anchor?.isConnected) scroller.scrollTop += anchor.getBoundingClientRect().bottom - before;
}

function settle() {
  if (!view.pinned && view.cursor && view.read >= room.head) view.pinned = below() < SLACK;
  if (view.pinned || view.leftAt === undefined) view.leftAt = room.head;
  const news = room.head > view.leftAt;
  $("latest").hidden = view.pinned;
  $("latest").textContent = news ? "New messages ↓" : "Jump to the latest ↓";
  $("latest").classList.toggle("news", news);
}

export function toEnd() {
  view.pinned = true;
  scroller.scrollTop = scroller.scrollHeight;
  fill();
}

export function focusLast() {
  list.lastChild?.focus();
}

let lastTop = 0;
scroller.onscroll = () => {
  // Only the reader's own move upward lets go of the end: a burst or a resize must not.
  if (scroller.scrollTop < lastTop && below() >= SLACK && view.cursor) view.pinned = false;
  lastTop = scroller.scrollTop;
  fill();
};

const resizes = new ResizeObserver(() => view?.pinned && toEnd());
resizes.observe(scroller);
$("latest").onclick = toEnd;

list.onkeydown = (event) => {
  const row = event.target;
  if (!row.message || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "ArrowUp") row.previousElementSibling?.focus();
  else if (event.key === "ArrowDown") (row.nextElementSibling ?? $("text")).focus();
  else if (event.key === "r") row.querySelector(".reply").click();
  else if (event.key === "End") toEnd();
  else return;
  event.preventDefault();
};
