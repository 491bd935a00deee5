// What has become of the reader's own messages.

import { ask } from "./api.js";
import { element } from "./dom.js";
import { rowsInView } from "./place.js";
import { resizing } from "./timeline.js";
import { repeat } from "./upkeep.js";

const STATES = { listening: "listening", waiting: "not listening now", queued: "queued here for" };

function inWords({ given_to, states, is_queued }) {
  const groups = Object.entries(STATES).map(([state, words]) => {
    const names = Object.keys(states).filter((name) => states[name] === state);
    return names.length && `${words}${state === "queued" ? "" : ":"} ${names.join(", ")}`;
  });
  const queued = is_queued && !groups.at(-1) && "queued here";
  return [given_to.length && `✓ given to ${given_to.join(", ")}`, ...groups, queued].filter(Boolean).join(" · ");
}

function draw(row, words) {
  const old = row.querySelector(".receipt");
  if (words === (old?.textContent ?? "")) return;
  old?.remove();
  // Receipts change often, and are no news to read aloud.
  if (words) row.append(element("p", { className: "receipt", ariaLive: "off" }, words));
}

repeat(async (room) => {
  const rows = rowsInView().filter((row) => row.message.has_receipt).slice(-50);
  if (!rows.length) return;
  const said = (await ask(room, "receipts", { ids: rows.map((row) => row.message.id) })).map(inWords);
  // Of messages in a row that fared alike, only the last says so.
  const isRepeated = (row, n) => row.nextElementSibling === rows[n + 1] && said[n] === said[n + 1];
  resizing(() => rows.forEach((row, n) => draw(row, isRepeated(row, n) ? "" : said[n])));
}, 1500);
