// The list of rooms, with how much waits in each.

import { $, element, redraw } from "./dom.js";

function count(number, kind) {
  const label = `${number} ${kind === "mentions" && number === 1 ? "mention" : kind}`;
  const shown = `${kind === "mentions" ? "@" : ""}${number > 999 ? "999+" : number}`;
  return number && element("span", { className: `count ${kind}`, role: "img", ariaLabel: label, title: label }, shown);
}

export function drawRooms(rooms, open) {
  const shown = rooms.map((room) => {
    const { uid, label, parent, ended } = room;
    return { uid, label, parent, ended, open: room === open, ...room.standing };
  });
  redraw($("rooms"), shown, (room) => {
    const link = element(
      "a",
      { id: `room-${room.uid}`, href: `#room=${room.uid}`, ariaCurrent: room.open ? "page" : null },
      element("span", { className: "sign", ariaHidden: "true" }, room.parent ? "↳" : "#"),
      element("span", { className: "name" }, room.label),
      room.ended && element("span", { className: "tag" }, room.parent ? "closed" : "ended"),
      count(room.unread, "unread"),
      count(room.mentions, "mentions"),
    );
    return element("li", { className: room.parent ? "sub" : "" }, link);
  });
  // What is read as it comes is no news.
  const elsewhere = shown.filter((room) => !room.open || document.hidden);
  const news = elsewhere.some((room) => room.unread || room.mentions);
  const mentions = elsewhere.reduce((sum, room) => sum + room.mentions, 0);
  $("show-rooms").classList.toggle("news", news);
  $("show-rooms").classList.toggle("called", mentions > 0);
  document.title = `${mentions ? `(${mentions}) ` : news ? "• " : ""}#${open.label} · tailroom`;
}
