// The browser's seats: taking one, following its rooms, and remembering why one was lost.

import * as api from "./api.js";
import * as drafts from "./drafts.js";
import * as outbox from "./outbox.js";
import { LOCAL, shelf } from "./storage.js";

const lost = shelf("lost");
let poll = new AbortController();

// The rooms as last heard, why the server is out of reach, and by how many ms its clock is ahead.
export const state = { rooms: [], outage: null, isKnown: false, ahead: 0 };

export async function enter(invite, failed) {
  lost.remove(await api.enter(invite, failed));
}

// Long-polls for as long as a seat holds.
export async function watch(changed) {
  let seen = "";
  const failed = (error) => {
    seen = "";
    if (poll.signal.aborted) return;
    state.outage = error.message;
    changed();
  };
  for (let held; (held = api.tokens()).length; ) {
    // A browser has six connections for all its tabs, so one that is out of sight holds none.
    if (document.hidden && seen) await api.pause(2000);
    const call = () => {
      poll = new AbortController();
      return api.request(held, "rooms", { seen, wait: !document.hidden }, poll.signal);
    };
    const { rooms, version, refused, now } = await api.insist(call, failed);
    for (const [seat, why] of Object.entries(refused)) lose(seat, why, held);
    Object.assign(state, { rooms, outage: null, isKnown: true, ahead: now * 1000 - Date.now() });
    seen = version;
    changed();
  }
  Object.assign(state, { rooms: [], isKnown: true });
  changed();
}

function lose(seat, why, held) {
  api.forget(api.tokenFor(seat, held));
  // Another tab may have noted it, or taken a newer seat.
  if (lost.get(seat) || api.tokenFor(seat)) return;
  const labels = state.rooms.filter((room) => room.seat === seat).map((room) => [room.uid, room.label]);
  lost.set(seat, { seat, why, at: Date.now(), labels: { [seat]: "room", ...Object.fromEntries(labels) } });
}

// What is left of a room whose seat was lost.
export function lostRoom(uid) {
  const found = lost.all().find(({ labels }) => Object.hasOwn(labels, uid));
  return found && { uid, seat: found.seat, label: found.labels[uid], gone: found.why };
}

export const lastLoss = () => lost.all().sort((a, b) => a.at - b.at).at(-1)?.why;

export const wayBack = (seat) => (seat === LOCAL ? "run `tailroom web ROOM`" : "ask the host for a new invite");

export async function signOut(seat) {
  const held = api.tokens();
  await api.request([api.tokenFor(seat, held)], "leave", {});
  lost.remove(seat);
  lose(seat, `you have signed out; to come back, ${wayBack(seat)}`, held);
  drafts.discard(seat);
  outbox.discard(seat);
  location.replace(location.pathname);
}

window.ononline = () => poll.abort();
document.addEventListener("visibilitychange", () => poll.abort());
