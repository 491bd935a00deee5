// The list of rooms, and the list of members with the owner's switches.

import { ask } from "./api.js";
import { $, avatar, complain, element, redraw } from "./dom.js";

export function drawRooms(rooms, open, isUnread) {
  const shown = rooms.map((room) => {
    const { uid, label, parent, ended } = room;
    return { uid, label, parent, ended, open: room === open, unread: isUnread(room) };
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
  $("show-rooms").classList.toggle("news", shown.some((room) => room.unread));
}

export function drawMembers(room, down) {
  const rank = (member) => (member.online ? 0 : member.allowed ? 1 : 2);
  const unknown = (member) => (member.allowed ? { ...member, online: false, about: "" } : member);
  const known = down ? room.members.map(unknown) : room.members;
  // The owner's list keeps its order, so that no switch moves from under the pointer.
  const members = known.toSorted((a, b) => (room.may_allow ? 0 : rank(a) - rank(b)));
  const online = members.filter((member) => member.online).length;
  $("members-title").textContent = down ? "Members" : `Members · ${online} online`;
  const shown = members.map((member) => ({ ...member, room: room.uid }));
  redraw($("members"), shown, (member) =>
    element(
      "li",
      { className: ["online", "offline", "denied"][rank(member)] },
      avatar(member.name),
      element(
        "span",
        { className: "who" },
        element("b", {}, member.name, member.name === room.me && element("small", {}, " (you)")),
        element("small", {}, member.about),
      ),
      room.may_allow && member.name !== room.me && toggle(room, member),
    ),
  );
}

function toggle(room, { name, allowed, seated }) {
  const button = element("button", {
    id: `allow-${name}`,
    className: "switch",
    role: "switch",
    ariaChecked: String(allowed),
    ariaLabel: `Allow ${name}`,
    title: seated ? `Put ${name} out. Coming back takes a new invite.` : `Allow ${name}`,
  });
  button.onclick = () => ask(room, "allow", { name, allowed: !allowed }).catch(complain);
  return button;
}
