// Who holds which paths, and until when.

import { ask } from "./api.js";
import { CLOCK } from "./byline.js";
import { $, complain, element, redraw } from "./dom.js";
import { state } from "./seats.js";

let timer;

export function show(room) {
  const now = Date.now();
  const timed = room.claims.map((claim) => ({ ...claim, ends: claim.until * 1000 - state.ahead }));
  const held = timed.filter(({ ends }) => ends > now);
  $("claims-section").hidden = !held.length;
  const shown = held.map(({ ends, ...claim }) => ({ ...claim, room: room.uid, until: moment(ends) }));
  redraw($("claims"), shown, (claim) => row(room, claim));
  clearTimeout(timer);
  if (held.length) timer = setTimeout(show, Math.min(...held.map(({ ends }) => ends)) - now, room);
}

function moment(time) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return `${CLOCK.format(time)}${isToday ? "" : " tomorrow"}`;
}

function row(room, { path, holder, until, confirmed, is_mine }) {
  const release = () => {
    // The button is about to go.
    $("members-panel").focus();
    ask(room, "release", { path }).catch(complain);
  };
  const button = { id: `release-${path}`, className: "link", ariaLabel: `Release ${path}`, onclick: release };
  return element(
    "li",
    {},
    element(
      "span",
      { className: "who" },
      element("b", {}, path),
      element("small", {}, `${holder}, until ${until}${confirmed ? "" : " · unconfirmed"}`),
    ),
    is_mine && element("button", button, "Release"),
  );
}
