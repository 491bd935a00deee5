// What is typed for each room and not yet sent. It outlasts a reload.

import { shelf } from "./storage.js";

const stored = shelf("draft");
const held = new Map();

// `replyTo` only names the answered message, whose text may be forgotten later.
export const draftFor = ({ uid }) => held.get(uid) ?? stored.get(uid) ?? { text: "", replyTo: null };

export function change(room, changes) {
  const draft = { ...draftFor(room), ...changes, seat: room.seat };
  held.set(room.uid, draft);
  if (draft.text || draft.replyTo) stored.set(room.uid, draft);
  else stored.remove(room.uid);
}

export const discard = stored.clear;
