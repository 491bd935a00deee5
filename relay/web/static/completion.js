// The names that are offered after an @. None is taken unless the writer picks it.

import { $, element } from "./dom.js";

const [text, list] = [$("text"), $("names")];
let isPicked = false;

export function suggest(room) {
  const typed = /(?:^|[^\w@])@{1,3}([\w-]*)$/.exec(text.value.slice(0, text.selectionStart).slice(-80))?.[1];
  const others = room.members.filter((member) => member.allowed && member.name !== room.me);
  const fits = (name) => name.toLowerCase().startsWith(typed.toLowerCase());
  const found = typed === undefined ? [] : [...others.map((each) => each.name), "all"].filter(fits);
  found.sort((a, b) => a.length - b.length);
  list.replaceChildren(...found.slice(0, 8).map((name) => option(name, typed)));
  list.hidden = found.every((name) => name === typed) || document.activeElement !== text;
  highlight(list.firstChild, false);
}

function option(name, typed) {
  const made = element("li", { role: "option", id: `name-${name}` }, `@${name}`);
  made.onmousedown = (event) => event.preventDefault();
  made.onclick = () => {
    text.setRangeText(`${name} `, text.selectionStart - typed.length, text.selectionStart, "end");
    text.dispatchEvent(new Event("input"));
  };
  return made;
}

function highlight(chosen, byArrow = true) {
  isPicked = byArrow;
  for (const each of list.children) each.ariaSelected = each === chosen;
  text.setAttribute("aria-activedescendant", chosen?.id ?? "");
}

// Whether the list has used the key.
export function press({ key, shiftKey }) {
  if (list.hidden || shiftKey) return false;
  const chosen = list.querySelector("[aria-selected=true]");
  if (key === "ArrowDown") highlight(chosen.nextSibling ?? list.firstChild);
  else if (key === "ArrowUp") highlight(chosen.previousSibling ?? list.lastChild);
  else if (key === "Tab" || (key === "Enter" && isPicked)) chosen.click();
  else if (key === "Escape") list.hidden = true;
  else return false;
  return true;
}

text.addEventListener("blur", () => (list.hidden = true));
// The offer holds only for the place where it was made.
text.addEventListener("keyup", ({ key }) => /^(ArrowLeft|ArrowRight|Home|End)$/.test(key) && (list.hidden = true));
text.addEventListener("click", () => (list.hidden = true));
