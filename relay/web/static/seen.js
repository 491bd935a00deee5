// Tells the server which messages were really on screen. That moves the reader's position.

import { ask } from "./api.js";
import * as dialog from "./dialog.js";
import { $ } from "./dom.js";
import { isCovered } from "./panels.js";
import { rowsInView } from "./place.js";

// A row has been seen once its top and its bottom were each in view at two looks in a row.
const LOOK = 200;

let room = null;
let looks = 0;
// The rows that were seen, and that the server has yet to hear of.
let untold = new Set();
let isTelling = false;

export function show(next) {
  if (next.uid !== room?.uid) untold = new Set();
  room = next;
}

function look() {
  looks += 1;
  const waits = room?.standing.unread || room?.standing.mentions;
  if (!waits || document.hidden || isCovered() || dialog.isOpen()) return;
  const { top, bottom } = $("scroller").getBoundingClientRect();
  const floor = $("latest").hidden ? bottom : $("latest").getBoundingClientRect().top;
  for (const row of rowsInView().filter((each) => !each.isSeen)) {
    const box = row.getBoundingClientRect();
    row.edges ??= { top: {}, bottom: {} };
    for (const [side, edge] of Object.entries(row.edges)) {
      if (box[side] < top - 1 || box[side] > floor + 1) continue;
      edge.isSeen ||= edge.look === looks - 1;
      edge.look = looks;
    }
    row.isSeen = row.edges.top.isSeen && row.edges.bottom.isSeen;
    if (row.isSeen) untold.add(row);
  }
  if (untold.size && !isTelling) tell(untold);
}

async function tell(rows) {
  const [{ message: { version } }] = rows;
  const told = [...rows].filter((row) => row.message.version === version).slice(0, 50);
  isTelling = true;
  const call = { spans: told.flatMap((row) => row.message.spans.slice(-20)), version };
  const failure = await ask(room, "saw", call).catch((error) => error);
  if (!failure?.passing) told.forEach((row) => rows.delete(row));
  isTelling = false;
}

setInterval(look, LOOK);
