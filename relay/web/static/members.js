// The list of members, with the owner's switches.

import { ask } from "./api.js";
import { open, paragraph } from "./dialog.js";
import { $, avatar, complain, element, redraw } from "./dom.js";

export function drawMembers(room, down) {
  const rank = (member) => (member.online ? 0 : member.allowed ? 1 : 2);
  const unknown = (member) => (member.allowed ? { ...member, online: false, about: "" } : member);
  const known = down ? room.members.map(unknown) : room.members;
  // The owner's list keeps its order, so that no switch moves from under the pointer.
  const members = known.toSorted((a, b) => (room.is_owner ? 0 : rank(a) - rank(b)));
  const online = members.filter((member) => member.online).length;
  $("members-title").textContent = down || room.gone ? "Members" : `Members · ${online} online`;
  $("invite").hidden = !room.is_owner;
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
      room.is_owner && member.name !== room.me && toggle(room, member),
    ),
  );
}

function toggle(room, { name, allowed }) {
  const set = () => ask(room, "allow", { name, allowed: !allowed });
  const question = {
    title: `Switch ${name} off?`,
    body: [
      paragraph(
        `${name} is put out at once. Any seat or unused invite of that name ends for good: ` +
          "switching on again does not bring it back, and it takes a new invite.",
      ),
    ],
    verb: "Switch off",
    run: set,
  };
  return element("button", {
    id: `allow-${name}`,
    className: "switch",
    role: "switch",
    ariaChecked: String(allowed),
    ariaLabel: `Allow ${name}`,
    onclick: () => (allowed ? open(question) : set().catch(complain)),
  });
}
