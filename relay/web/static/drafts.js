// What is typed or attached for each room and not yet sent. It outlasts a reload.

import { shelf } from "./storage.js";

const stored = shelf("draft");
const held = new Map();

// `replyTo` only names the answered message, whose text may be forgotten later.
export const EMPTY = { text: "", replyTo: null, files: [] };

export const draftFor = ({ uid }) => held.get(uid) ?? { ...EMPTY, ...stored.get(uid) };
export const hasDraft = (room) => Boolean(draftFor(room).text || draftFor(room).files.length);

export function change(room, changes) {
  const draft = { ...draftFor(room), ...changes, seat: room.seat };
  held.set(room.uid, draft);
  if (hasDraft(room) || draft.replyTo) stored.set(room.uid, draft);
  else stored.remove(room.uid);
}

export const discard = stored.clear;
