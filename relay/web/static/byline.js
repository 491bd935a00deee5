// Who wrote a message, and when.

import { colour, element } from "./dom.js";

export const CLOCK = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const MOMENT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });
const DAYS = Object.fromEntries(["full", "medium"].map((dateStyle) => [dateStyle, new Intl.DateTimeFormat([], { dateStyle })]));

// Empty if the room does not tell.
export function dayOf({ written, day }, style = "full") {
  return written || day ? DAYS[style].format(written ? written * 1000 : new Date(`${day}T12:00`)) : "";
}

export function byline(message, withDay = false) {
  const { id, author, heading, received, written, stamp } = message;
  const time = written ? CLOCK.format(written * 1000) : stamp;
  const when = [withDay && !/\d{4}/.test(time) && dayOf(message, "medium"), time].filter(Boolean).join(", ");
  return element(
    "div",
    { className: "byline", title: received ? `#${id}, received ${MOMENT.format(received * 1000)}` : "" },
    author
      ? element("b", { className: `author ${colour(author)}` }, author)
      : element("i", { className: "author" }, "unsigned"),
    heading && element("span", { className: "heading" }, heading),
    when && element("time", {}, when),
    message.forwarded && element("span", { className: "tag" }, "forwarded by the host"),
    message.edited && element("span", { className: "tag edited" }, "edited"),
    message.is_question && element("span", { className: "tag question" }, "question"),
  );
}
