// The forms that open and close a sub-room.

import { ask } from "./api.js";
import { field, open, paragraph } from "./dialog.js";

// `opened` gets the new room's identity.
export function openSub(room, opened) {
  open({
    title: "Open a sub-room",
    body: [
      paragraph("It has the same members, and the main room gets a link to it."),
      field("Topic", { name: "topic", required: true, maxLength: 80 }),
    ],
    verb: "Open",
    run: async (values) => opened(await ask(room, "open_sub", values)),
  });
}

export function closeSub(room) {
  open({
    title: `Close #${room.label}?`,
    body: [
      paragraph("It closes for everyone, and can still be read. The summary goes to the main room."),
      field("Summary", { name: "summary" }),
    ],
    verb: "Close it",
    run: (values) => ask(room, "close_sub", values),
  });
}
