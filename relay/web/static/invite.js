// The owner's form for inviting someone.

import { ask } from "./api.js";
import { choice, field, open, paragraph } from "./dialog.js";
import { copier, element } from "./dom.js";

export function invite(room) {
  open({
    title: `Invite someone to #${room.label}`,
    body: [
      field("Name", { name: "name", required: true, maxLength: 64, autocapitalize: "off", spellcheck: false }),
      choice("A person, with a link for a browser", { type: "radio", name: "kind", value: "web", checked: true }),
      choice("An agent, with text to paste into it", { type: "radio", name: "kind", value: "mirror" }),
      choice("May only read", { type: "checkbox", name: "read_only" }),
    ],
    verb: "Invite",
    async run({ name, kind, read_only }) {
      const wanted = { name: name.trim(), kind, read_only: Boolean(read_only) };
      show(wanted.name, await ask(room, "invite", wanted));
    },
  });
}

function show(name, { text, notes, code }) {
  const box = element("textarea", { value: text, readOnly: true, rows: code.length ? 3 : 10, ariaLabel: "The invite" });
  box.onfocus = () => box.select();
  open({
    title: `Send this to ${name}`,
    body: [
      paragraph("It works once, within 24 hours."),
      box,
      copier(text, "button"),
      code.length && qrCode(code),
      ...notes.map((note) => element("small", {}, note)),
    ],
  });
}

function qrCode(rows) {
  const canvas = element("canvas", { width: rows.length, height: rows.length, role: "img", ariaLabel: "The link as a QR code" });
  const pixels = rows.flat().flatMap((isDark) => [...Array(3).fill(isDark ? 0 : 255), 255]);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), rows.length), 0, 0);
  return canvas;
}
