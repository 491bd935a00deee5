// Follows the attachments in view, and those that wait to be saved, until they are here.

import { ask } from "./api.js";
import { $ } from "./dom.js";
import { drawState } from "./files.js";
import { rowsInView } from "./place.js";
import { resizing } from "./timeline.js";
import { repeat } from "./upkeep.js";

repeat(async (room) => {
  const inView = rowsInView().flatMap((row) => [...row.querySelectorAll(".file")]);
  const awaited = [...$("messages").querySelectorAll(".file")].filter((each) => each.savesOnArrival);
  const cards = [...new Set([...awaited, ...inView])].filter((each) => each.dataset.state !== "here").slice(0, 200);
  if (!cards.length) return;
  const wanted = cards.filter((each) => each.isWanted);
  const ids = (some) => some.map((each) => each.file.id);
  const states = await ask(room, "file_states", { files: ids(cards), wanted: ids(wanted) });
  for (const each of wanted) Object.assign(each, { isWanted: false, wasWanted: true });
  resizing(() => cards.forEach((each, n) => drawState(each, states[n])));
}, 1000);
