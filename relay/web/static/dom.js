// Building elements. Text only ever goes in as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/[^.…]$/, "$&.");

// A sentence in which `this` is a command.
export const withCode = (text) =>
  sentence(text).split("`").map((piece, n) => (n % 2 ? element("code", {}, piece) : piece));

// A button that app.js acts on.
export const action = (name, value, className, ...children) =>
  element("button", { type: "button", name, value, className }, ...children);

export function copier(text, className = "link") {
  const button = element("button", { type: "button", className }, "Copy");
  button.onclick = () => navigator.clipboard.writeText(text).then(() => (button.textContent = "Copied"), complain);
  button.onblur = () => (button.textContent = "Copy");
  return navigator.clipboard && button;
}

export function sizeOf(bytes) {
  const power = [3, 2, 1].find((each) => bytes >= 1024 ** each);
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${" KMG"[power]}iB` : `${bytes} byte${bytes === 1 ? "" : "s"}`;
}

export const isTouch = () => matchMedia("(pointer: coarse)").matches;

export function complain(error) {
  $("problem-text").textContent = error ? sentence(error.message) : "";
  $("problem").hidden = !error;
}

// The member behind a name: `Ann#2` is `ann`.
export const seatOf = (name) => name.toLowerCase().replace(/#\d+$/, "");

// Handed out in turn, so that the first eight names all differ.
const colours = new Map();

export function colour(name) {
  if (!colours.has(seatOf(name))) colours.set(seatOf(name), `colour-${colours.size % 8}`);
  return colours.get(seatOf(name));
}

export function avatar(name) {
  const properties = { className: `avatar ${colour(name)}`, ariaHidden: "true" };
  return element("span", properties, [...name][0]?.toUpperCase());
}

// Rebuilds only the items whose data has changed, so that a click on another is not lost.
// The keyboard keeps its place.
export function redraw(list, data, build) {
  const focused = list.contains(document.activeElement) && document.activeElement;
  data.forEach((item, n) => {
    const [old, drawn] = [list.children[n], JSON.stringify(item)];
    if (old?.drawn === drawn) return;
    list.insertBefore(Object.assign(build(item), { drawn }), old ?? null);
    old?.remove();
  });
  while (list.children.length > data.length) list.lastChild.remove();
  if (focused && !focused.isConnected) $(focused.id)?.focus();
}
