// What the reader has not read: the counts, and the ways to get there.

import { ask } from "./api.js";
import { $, complain } from "./dom.js";
import * as timeline from "./timeline.js";

let room = null;
let lastMention = 0;

export function show(next) {
  if (next.uid !== room?.uid) lastMention = 0;
  room = next;
  const { unread, mentions } = room.standing;
  $("unread").hidden = !unread && !mentions;
  $("first-unread").hidden = $("all-read").hidden = !unread;
  $("first-unread").textContent = `${unread.toLocaleString()} unread`;
  $("next-mention").hidden = !mentions;
  $("next-mention").textContent = `Next @ (${mentions})`;
  $("next-mention").ariaLabel = `Next mention, of ${mentions}`;
}

export async function nextMention() {
  const asked = room.uid;
  const ids = (await ask(room, "mentions").catch(complain)) ?? [];
  if (room.uid !== asked || !ids.length) return;
  // A question stays among them until it is answered.
  lastMention = ids.find((id) => id > lastMention) ?? ids[0];
  timeline.jump(lastMention);
}

$("next-mention").onclick = nextMention;
$("first-unread").onclick = () => timeline.toUnread(room.standing.first);
$("all-read").onclick = () => ask(room, "all_read", { mark: room.mark }).then(timeline.focus, complain);
