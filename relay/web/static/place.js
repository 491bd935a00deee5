// Where the reader is among the rows.

import { $, element } from "./dom.js";

const [scroller, list] = [$("scroller"), $("messages")];

export const below = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

export function rowsInView() {
  const { top, bottom } = scroller.getBoundingClientRect();
  return [...list.children].filter((row) => {
    const box = row.getBoundingClientRect();
    return box.bottom > top && box.top < bottom;
  });
}

const depth = (row) => row.getBoundingClientRect().bottom - scroller.getBoundingClientRect().top;

// A row in view, by choice the `preferred` one, and how far down it ends.
export function note(preferred) {
  const rows = rowsInView();
  const row = rows.find((each) => each.message.id === preferred) ?? rows[0];
  return row && { id: row.message.id, depth: depth(row) };
}

// The message itself, or the next if it has gone.
export const rowNear = (id) => [...list.children].find((row) => row.message.id >= id) ?? list.lastChild;

export function restore(place) {
  const row = place && rowNear(place.id);
  if (row) scroller.scrollTop += depth(row) - place.depth;
}

// A row with its top near the top of the view.
export const toTop = (row) => restore({ id: row.message.id, depth: 90 + row.offsetHeight });

const line = element("div", { id: "new-since", role: "separator" }, "New since you last read");

// Draws the "new since" line above a row, or nowhere.
export function drawLine(row) {
  if (line.parentNode === (row ?? null)) return;
  line.parentNode?.classList.remove("first-new");
  line.remove();
  row?.classList.add("first-new");
  row?.prepend(line);
}

export function centre(row) {
  const spare = Math.max(80, scroller.clientHeight - row.offsetHeight);
  restore({ id: row.message.id, depth: spare / 2 + row.offsetHeight });
}
