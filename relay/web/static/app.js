// Getting in, keeping the list of rooms current, and moving between rooms and panels.

import * as api from "./api.js";
import * as composer from "./composer.js";
import { $, avatar, complain, element, redraw, sentence } from "./dom.js";
import * as search from "./search.js";
import { drawMembers, drawRooms } from "./sidebars.js";
import * as timeline from "./timeline.js";

const NO_SEAT = "open an invite link from `tailroom invite ROOM NAME --web`, or run `tailroom web ROOM`";
const PANELS = ["rooms", "search", "members"];
const wide = matchMedia("(min-width: 1000px)");
const fragment = () => new URLSearchParams(location.hash.slice(1));

let rooms = [];
let room = null;
let outage = null;
let poll = new AbortController();

function door(text) {
  const pieces = sentence(text).split("`");
  $("door-text").replaceChildren(...pieces.map((piece, n) => (n % 2 ? element("code", {}, piece) : piece)));
  $("door").hidden = false;
  $("app").hidden = true;
}

async function start() {
  const invite = fragment().get("invite");
  let refusal = null;
  if (invite) {
    const uid = encodeURIComponent(fragment().get("room") ?? invite.split(".")[0]);
    await api.enter(invite, (error) => door(`${error.message}; trying again…`)).catch((error) => {
      refusal = error;
    });
    history.replaceState(null, "", `#room=${uid}`);
  }
  complain(refusal);
  const lost = await watch().catch((error) => error);
  rooms = [];
  door((lost ?? refusal)?.message ?? NO_SEAT);
  $("messages").replaceChildren();
}

// Long-polls for as long as a seat holds. Returns why the last one was lost.
async function watch() {
  let seen = "";
  let refusal = null;
  const failed = (error) => {
    seen = "";
    if (poll.signal.aborted) return;
    outage = error.message;
    if (rooms.length) draw();
    else door(`${error.message}; trying again…`);
  };
  for (let held; (held = api.tokens()).length; ) {
    // A browser has six connections for all its tabs, so one that is out of sight holds none.
    if (document.hidden && seen) await api.pause(2000);
    const call = () => {
      poll = new AbortController();
      return api.request(held, "rooms", { seen, wait: !document.hidden }, poll.signal);
    };
    const state = await api.insist(call, failed);
    [rooms, seen, outage] = [state.rooms, state.version, null];
    for (const [key, message] of Object.entries(state.refused)) {
      api.forget(api.tokenFor(key, held));
      complain((refusal = new Error(message)));
    }
    if (rooms.length) draw();
    else door("there is no room here now");
  }
  return refusal;
}

function isUnread({ uid, head }) {
  const key = `tailroom.1.read.${uid}`;
  if (!(key in localStorage) || (uid === room.uid && !document.hidden)) localStorage[key] = head;
  return head > Number(localStorage[key]);
}

function draw() {
  const previous = room?.uid;
  room = rooms.find((each) => each.uid === fragment().get("room")) ?? rooms[0];
  $("door").hidden = true;
  $("app").hidden = false;
  document.title = `${rooms.some(isUnread) ? "• " : ""}#${room.label} · tailroom`;
  $("title").textContent = `#${room.label}`;
  const down = outage ?? room.down;
  $("link").textContent = down ? "Reconnecting…" : "Live";
  $("link").classList.toggle("down", Boolean(down));
  $("banner").hidden = !down;
  $("banner").textContent = `What you send will wait until the connection is back (${down}).`;
  drawRooms(rooms, room, isUnread);
  drawMembers(room, down);
  redraw($("me"), [room.me], (name) => element("span", {}, avatar(name), element("b", {}, name)));
  for (const part of [timeline, composer, search]) part.show(room);
  if (room.uid !== previous) composer.focus();
}

function openPanel(name) {
  $("app").dataset.panel = name;
  for (const each of PANELS) $(`show-${each}`).ariaExpanded = each === name;
  if (name === "search") $("query").select();
}

const resetPanels = () => openPanel(wide.matches ? "members" : "");

function openSub(label) {
  const family = room.parent || room.uid;
  const sub = rooms.find((each) => each.parent === family && each.label === label);
  if (sub) location.hash = `room=${sub.uid}`;
  else complain(new Error(`there is no sub-room called ${label}`));
}

for (const name of PANELS) {
  $(`show-${name}`).onclick = () => openPanel($("app").dataset.panel === name ? "" : name);
}
$("shade").onclick = () => openPanel("");
$("members-panel").querySelector(".close").onclick = () => openPanel("");
$("search-panel").querySelector(".close").onclick = resetPanels;
$("rooms").onclick = () => wide.matches || openPanel("");
$("dismiss").onclick = () => complain(null);

$("app").onclick = ({ target }) => {
  const { name, value } = target.closest("button") ?? {};
  if (name === "reply" && !$("composer").hidden) composer.reply($(`m${value}`).message);
  if (name === "sub") openSub(value);
  if (name === "jump") {
    if (!wide.matches) openPanel("");
    timeline.jump(Number(value));
  }
};

$("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  // Back at the system's choice, the page follows the system again.
  const other = system === "dark" ? "light" : "dark";
  dataset.theme = localStorage["tailroom.1.theme"] = dataset.theme === other ? "" : other;
};

$("sign-out").onclick = async () => {
  const again = room.seat === api.LOCAL ? "a new link from tailroom web" : "a new invite";
  if (!confirm(`Sign out? Coming back takes ${again}.`)) return;
  const token = api.tokenFor(room.seat);
  try {
    await api.request([token], "leave", {});
    api.forget(token);
    location.reload();
  } catch (error) {
    complain(error);
  }
};

document.onkeydown = (event) => {
  if (!rooms.length || event.defaultPrevented) return;
  const step = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const typing = event.target.matches("input, textarea");
  if (step) {
    location.hash = `room=${rooms.at((rooms.indexOf(room) + step) % rooms.length).uid}`;
  } else if ((event.key === "k" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !typing)) {
    openPanel("search");
  } else if (event.key === "Escape") {
    resetPanels();
    composer.focus();
  } else {
    return;
  }
  event.preventDefault();
};

window.onhashchange = () => {
  if (fragment().has("invite")) location.reload();
  else if (rooms.length) draw();
};
window.ononline = document.onvisibilitychange = () => poll.abort();
wide.onchange = resetPanels;
document.documentElement.dataset.theme = localStorage["tailroom.1.theme"] ?? "";
resetPanels();
start();
