// Notices when the open room's earlier text was edited or forgotten, so that no copy stays on screen.

import { ask, insist } from "./api.js";

// Fires "erased".
export const events = new EventTarget();
// `since` is the mark up to which the room has been checked.
let watch = null;

export async function show(room) {
  if (room.uid !== watch?.room.uid) watch = { since: room.mark };
  const mine = Object.assign(watch, { room });
  if (mine.busy) return;
  mine.busy = true;
  while (mine === watch && !mine.room.gone && String(mine.since) !== String(mine.room.mark)) {
    const { mark } = mine.room;
    const erased = await insist(() => ask(room, "erased", { since: mine.since })).catch(() => true);
    mine.since = mark;
    if (erased && mine === watch) events.dispatchEvent(new Event("erased"));
  }
  mine.busy = false;
}
