// The search panel. Hits come in slices, newest first, and show as they are found.

import { ask } from "./api.js";
import { byline } from "./byline.js";
import { $, action, element, sentence } from "./dom.js";

const ENOUGH = 30;
const HINT = 'Every word must match. Try "a phrase", or from:NAME.';
const [query, hits, found, more] = ["query", "hits", "found", "more-hits"].map($);

let room = null;
let current = null;
let timer;

export function show(next) {
  const moved = next.uid !== room?.uid || next.gone !== room.gone;
  room = next;
  if (moved) {
    query.value = "";
    start();
  }
}

export function start() {
  clearTimeout(timer);
  hits.replaceChildren();
  more.hidden = true;
  found.textContent = HINT;
  current = query.value.trim() ? { query: query.value, before: null } : null;
  if (current) proceed(current);
}

async function proceed(search) {
  const wanted = hits.children.length + ENOUGH;
  more.hidden = true;
  found.textContent = "Searching…";
  try {
    do {
      const slice = await ask(room, "search", { ...search, limit: wanted - hits.children.length });
      if (search !== current) return;
      hits.append(...slice.hits.map(hit));
      search.before = slice.before;
    } while (search.before && hits.children.length < wanted);
    const count = hits.children.length;
    const all = count === 1 ? "1 message" : `${count || "No"} messages`;
    found.textContent = search.before ? `The latest ${count} messages` : `${all} found`;
    more.hidden = !search.before;
  } catch (error) {
    if (search === current) found.textContent = sentence(error.message);
  }
}

function hit(message) {
  // Every second piece is a match.
  const pieces = message.pieces.map((piece, n) => (n % 2 ? element("mark", {}, piece) : piece));
  return element("li", {}, action("jump", message.id, "hit", byline(message, true), element("p", {}, ...pieces)));
}

query.oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(start, 200);
};
query.onkeydown = (event) => {
  if (event.key === "Enter") start();
  if (event.key === "ArrowDown") hits.querySelector("button")?.focus();
};
hits.onkeydown = (event) => {
  const item = event.target.parentNode;
  if (event.altKey) return;
  if (event.key === "ArrowUp") (item.previousSibling?.firstChild ?? query).focus();
  else if (event.key === "ArrowDown") item.nextSibling?.firstChild.focus();
  else return;
  event.preventDefault();
};
more.onclick = () => proceed(current);
