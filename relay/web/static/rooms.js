// The list of rooms.

import { $, element, redraw } from "./dom.js";

function isUnread({ uid, mark }, open) {
  const key = `tailroom.1.read.${uid}`;
  if (!(key in localStorage) || (uid === open.uid && !document.hidden)) localStorage[key] = mark[0];
  return mark[0] > Number(localStorage[key]);
}

export function drawRooms(rooms, open) {
  const shown = rooms.map((room) => {
    const { uid, label, parent, ended } = room;
    return { uid, label, parent, ended, open: room === open, unread: isUnread(room, open) };
  });
  redraw($("rooms"), shown, (room) => {
    const link = element(
      "a",
      { id: `room-${room.uid}`, href: `#room=${room.uid}`, ariaCurrent: room.open ? "page" : null },
      element("span", { className: "sign", ariaHidden: "true" }, room.parent ? "↳" : "#"),
      element("span", { className: "name" }, room.label),
      room.ended && element("span", { className: "tag" }, room.parent ? "closed" : "ended"),
      room.unread && element("span", { className: "dot", role: "img", ariaLabel: "unread" }),
    );
    return element("li", { className: room.parent ? "sub" : "" }, link);
  });
  const news = shown.some((room) => room.unread);
  $("show-rooms").classList.toggle("news", news);
  document.title = `${news ? "• " : ""}#${open.label} · tailroom`;
}
