// Credentials, and calls to the server.
//
// There are no cookies: a browser would send those for other sites, and to other ports of this host.

import { LOCAL, storageFor } from "./storage.js";

const PATIENCE = 40_000;
const PASSING = ["unreachable", "storage", "rate_limited", "timeout", "awaiting_host", "moving"];
const SEAT = "tailroom.1.seat.";

// Each token is stored under its own name, so that a tab which drops a dead one cannot drop its
// successor. A token starts with its seat's key, and its value is the secret that it was traded for.
const keyOf = (token) => token.split(".")[0];

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const forget = (token) => storageFor(keyOf(token)).removeItem(SEAT + token);
export const tokenFor = (key, among = tokens()) => among.find((token) => keyOf(token) === key);

export function tokens() {
  const stored = [...Object.keys(sessionStorage), ...Object.keys(localStorage)].sort();
  return stored.filter((name) => name.startsWith(SEAT)).map((name) => name.slice(SEAT.length));
}

// Throws an error whose `passing` says that the same call may work later.
export async function request(held, op, args, signal) {
  const deadline = AbortSignal.timeout(PATIENCE);
  let response, answer;
  try {
    response = await fetch(`web/api/${op}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${held.join(" ")}`, "Content-Type": "application/json" },
      body: JSON.stringify(args),
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    });
    answer = await response.json();
  } catch {
    throw failure(keyOf(held[0] ?? ""), response?.status);
  }
  if (response.ok) return answer;
  throw failure(keyOf(held[0]), response.status, answer);
}

// The error for a refusal, or with no `answer` for a server that was not reached.
export function failure(seat, status, answer) {
  if (!answer && status === 413) return new Error("it is too large for a proxy on the way");
  const server = seat === LOCAL ? "tailroom is not running" : "the relay cannot be reached";
  if (!answer) return Object.assign(new Error(server), { passing: true });
  const passing = PASSING.includes(answer.code);
  const text = passing ? answer.error : `${answer.error}; ${answer.remedy}`;
  return Object.assign(new Error(text), { passing, code: answer.code });
}

export const ask = (room, op, args) => request([tokenFor(room.seat)], op, { room: room.uid, ...args });

export async function insist(call, failed = () => {}) {
  for (let delay = 200; ; delay = Math.min(2 * delay, 2000)) {
    try {
      return await call();
    } catch (error) {
      if (!error.passing) throw error;
      failed(error);
      await pause(delay);
    }
  }
}

export const random = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(18)), (n) => n.toString(16).padStart(2, 0)).join("");

// Trades an invite for a seat. The same token may ask again, so a link works twice in one browser.
export async function enter(invite, failed) {
  const [, key, secret] = /^(\w+)\.([\w-]+)$/.exec(invite) ?? [];
  if (!key) throw new Error("this link is not whole; copy all of it");
  const old = tokenFor(key);
  const token = old && storageFor(key).getItem(SEAT + old) === secret ? old : `${key}.${random()}`;
  await insist(() => request([token], "enter", { secret }), failed);
  if (old) forget(old);
  storageFor(key).setItem(SEAT + token, secret);
  return key;
}
