// Getting in, moving between rooms, and handing the open room to each part of the page.

import { ask } from "./api.js";
import "./arrivals.js";
import * as claims from "./claims.js";
import * as composer from "./composer.js";
import * as dialog from "./dialog.js";
import { $, avatar, complain, element, redraw, withCode } from "./dom.js";
import { hasDraft } from "./drafts.js";
import * as erasures from "./erasures.js";
import { invite } from "./invite.js";
import { drawMembers } from "./members.js";
import * as outbox from "./outbox.js";
import { openPanel, resetPanels, uncover } from "./panels.js";
import "./receipts.js";
import { drawRooms } from "./rooms.js";
import * as search from "./search.js";
import * as seats from "./seats.js";
import * as seen from "./seen.js";
import { LOCAL } from "./storage.js";
import { closeSub, openSub } from "./subrooms.js";
import * as timeline from "./timeline.js";
import * as unread from "./unread.js";
import * as upkeep from "./upkeep.js";

const IS_LOCAL = location.origin.startsWith("http://127.0.0.1:");
const NO_SEAT = `open an invite link from the room's host${IS_LOCAL ? ", or run `tailroom web ROOM`" : ""}`;
const NOTHING_WAITS = { unread: 0, mentions: 0, questions: [] };
const NOBODY = { me: "", is_owner: false, members: [], claims: [], mark: [0, "0"], standing: NOTHING_WAITS };
const fragment = () => new URLSearchParams(location.hash.slice(1));
const living = () => seats.state.rooms.filter((each) => !each.gone);

let room = null;
// Why the link that was opened did not work.
let refusal = null;
// A sub-room that was just opened here, to go to once it is listed.
let awaited = null;

function door(text) {
  $("door-text").replaceChildren(...withCode(text));
  $("door").hidden = false;
  $("app").hidden = true;
  document.title = "tailroom";
}

async function start() {
  const link = fragment().get("invite");
  if (link) {
    const uid = encodeURIComponent(fragment().get("room") ?? link.split(".")[0]);
    await seats.enter(link, (error) => door(`${error.message}; trying again…`)).catch((error) => {
      complain((refusal = error));
    });
    history.replaceState(null, "", `#room=${uid}`);
  }
  outbox.resume();
  await seats.watch(draw).catch((error) => door(error.message));
}

// The room that the address names, even once it has gone. Only the reader moves to another.
function chosen() {
  const uid = fragment().get("room");
  const listed = seats.state.rooms.find((each) => each.uid === uid);
  if (listed) return listed;
  const vanished = room?.uid === uid ? { ...room, gone: "this room is no longer here" } : null;
  const remains = seats.lostRoom(uid) ?? vanished;
  return remains ? { ...remains, ...NOBODY } : living()[0];
}

function draw() {
  const { outage, isKnown, rooms } = seats.state;
  if (!isKnown) return outage && door(`${outage}; trying again…`);
  if (rooms.some((each) => each.uid === awaited)) [location.hash, awaited] = [`room=${awaited}`, null];
  const previous = room?.uid;
  room = chosen();
  if (room && fragment().get("room") !== room.uid) history.replaceState(null, "", `#room=${room.uid}`);
  if (room && (living().length || hasDraft(room))) {
    $("door").hidden = true;
    $("app").hidden = false;
    refusal = null;
    drawAround(outage);
  } else {
    door(refusal?.message ?? room?.gone ?? seats.lastLoss() ?? NO_SEAT);
  }
  if (room) for (const part of [timeline, composer, search, erasures, unread, seen, claims, upkeep]) part.show(room);
  if (room?.uid !== previous) composer.focus();
}

function drawAround(outage) {
  const down = !room.gone && (outage ?? room.down);
  $("title").textContent = `#${room.label}`;
  $("link").textContent = room.gone ? "No seat" : down ? "Reconnecting…" : "Live";
  $("link").classList.toggle("down", Boolean(down || room.gone));
  $("banner").hidden = !down;
  const waits = outage ? "What you send waits in this tab" : "This is your machine's copy. What you send waits in it";
  $("banner").textContent = `${waits} until the connection is back (${down}).`;
  $("open-sub").hidden = Boolean(room.gone || room.read_only || (room.ended && !room.parent));
  $("close-sub").hidden = !room.parent || Boolean(composer.whyClosed(room));
  $("sign-out").hidden = Boolean(room.gone) && room.seat !== LOCAL;
  drawRooms(living(), room);
  drawMembers(room, down);
  redraw($("me"), room.me ? [room.me] : [], (name) => element("span", {}, avatar(name), element("b", {}, name)));
}

function goToSub(label) {
  const family = room.parent || room.uid;
  const sub = living().find((each) => each.parent === family && each.label === label);
  if (sub) location.hash = `room=${sub.uid}`;
  else complain(new Error(`there is no sub-room called ${label}`));
}

async function goToAnswered(ref) {
  const asked = room.uid;
  const found = await ask(room, "find", { ref }).catch((error) => {
    complain(error.code === "unknown_message" ? new Error("that message is no longer in the room") : error);
  });
  if (found && room.uid === asked) timeline.jump(found.id);
}

$("app").onclick = ({ target }) => {
  const { name, value } = target.closest("button") ?? {};
  if (name === "reply") composer.reply($(`m${value}`).message.as_quote);
  if (name === "sub") goToSub(value);
  if (name === "answered") goToAnswered(value);
  if (name === "jump") {
    uncover();
    timeline.jump(Number(value));
  }
};
$("dismiss").onclick = () => complain(null);
$("invite").onclick = () => invite(room);
$("close-sub").onclick = () => closeSub(room);
$("open-sub").onclick = () =>
  openSub(room, (uid) => {
    awaited = uid;
    uncover();
    // Once the dialog has closed, so that the box can take the keyboard.
    setTimeout(draw);
  });
$("sign-out").onclick = () => {
  const { seat } = room;
  const body = [element("p", {}, ...withCode(`to come back, ${seats.wayBack(seat)}`))];
  dialog.open({ title: "Sign out?", body, verb: "Sign out", run: () => seats.signOut(seat) });
};

document.onkeydown = (event) => {
  if ($("app").hidden || dialog.isOpen() || event.defaultPrevented) return;
  const step = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const typing = event.target.matches("input, textarea");
  const rooms = living();
  if (step && rooms.length) {
    location.hash = `room=${rooms.at((rooms.indexOf(room) + step) % rooms.length).uid}`;
  } else if ((event.key === "k" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !typing)) {
    openPanel("search");
  } else if (event.key === "n" && event.target.closest("#scroller") && !(event.ctrlKey || event.metaKey)) {
    unread.nextMention();
  } else if (event.key === "Escape") {
    resetPanels();
    composer.focus();
  } else {
    return;
  }
  event.preventDefault();
};

outbox.events.addEventListener("returned", draw);
erasures.events.addEventListener("erased", () => {
  if ($("dialog").querySelector(".enlarged")) $("dialog").close();
  timeline.reload();
  search.start();
  composer.refreshReply();
});
window.onhashchange = () => (fragment().has("invite") ? location.reload() : draw());
start();
