// The files of a draft. Each is uploaded as it is added, and stays with the room that it was added in.

import { ask, insist, random } from "./api.js";
import { $, complain, element, sentence, sizeOf } from "./dom.js";
import { change, draftFor } from "./drafts.js";
import { upload } from "./transfers.js";

// Fires "changed" when a file has been added, uploaded or removed.
export const events = new EventTarget();
// Those of all rooms that are not whole on the server. Each has `sent` bytes, or an `error`.
const uploads = new Set();
// They go one at a time, since a browser has few connections.
let turn = Promise.resolve();
let room = null;
let isOpen = false;

const changed = () => events.dispatchEvent(new Event("changed"));
export const unfinished = ({ uid }) => [...uploads].filter((each) => each.room.uid === uid);

// A chip is changed in place, so that a click or a key on it is never lost as an upload ends.
export function show(next, mayWrite) {
  [room, isOpen] = [next, mayWrite];
  const files = [...draftFor(room).files, ...unfinished(room)];
  $("attach").disabled = !isOpen;
  $("tray").hidden = !files.length;
  for (const old of [...$("tray").children]) if (!files.some(({ key }) => key === old.id)) old.remove();
  for (const file of files) {
    const shown = $(file.key) ?? $("tray").appendChild(chip(file));
    shown.className = file.error ? "failed" : uploads.has(file) ? "uploading" : "";
    shown.querySelector("small").textContent = file.error ?? sizeOf(file.size);
  }
}

function chip({ key, name, size, sent = 0 }) {
  const button = (properties, label, act) => {
    const onclick = () => {
      act(unfinished(room).find((each) => each.key === key));
      $("attach").focus();
    };
    return element("button", { type: "button", onclick, ...properties }, label);
  };
  const remove = (mine) => {
    if (mine) drop(mine);
    change(room, { files: draftFor(room).files.filter((each) => each.key !== key) });
    changed();
  };
  return element(
    "li",
    { id: key },
    element("span", { className: "who" }, element("b", { title: name }, name), element("small", {})),
    element("progress", { max: size || 1, value: sent, ariaLabel: `Uploading ${name}` }),
    button({ className: "link" }, "Retry", (mine) => start([mine])),
    button({ className: "icon", ariaLabel: `Remove ${name}` }, "×", remove),
  );
}

function drop(mine) {
  uploads.delete(mine);
  mine.stop.abort();
}

function add(files) {
  if (!isOpen || !files.length) return;
  complain(null);
  start(files.map((file) => ({ room, file, name: file.name, size: file.size, key: random(), stop: new AbortController() })));
}

async function start(batch) {
  const [{ room: target }] = batch;
  for (const each of batch) uploads.add(Object.assign(each, { error: null }));
  changed();
  const held = draftFor(target).files.length + unfinished(target).length - batch.length;
  const files = batch.map(({ name, size }) => [name, size]);
  try {
    await insist(() => ask(target, "may_attach", { files, held }));
    for (const each of batch) turn = turn.then(() => send(each));
  } catch (error) {
    batch.forEach(drop);
    changed();
    complain(new Error(`not attached: ${error.message}`));
  }
}

async function send(mine) {
  const progressed = (sent) => {
    mine.sent = sent;
    $(mine.key)?.querySelector("progress").setAttribute("value", sent);
  };
  try {
    const file = await upload(mine.room, mine.file, mine.stop.signal, progressed);
    if (uploads.delete(mine)) change(mine.room, { files: [...draftFor(mine.room).files, { ...file, key: mine.key }] });
  } catch (error) {
    mine.error = error.passing && !error.code ? "The upload was cut off." : sentence(error.message);
  }
  changed();
}

$("attach").onclick = () => $("picker").click();
$("picker").onchange = ({ target }) => {
  add([...target.files]);
  target.value = "";
  $("text").focus();
};

document.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // An office program adds a picture of the text that was copied.
  const isText = types.includes("text/html") && types.includes("text/plain");
  if (!files.length || isText || document.activeElement.closest("dialog, aside")) return;
  event.preventDefault();
  add([...files]);
});

// Wherever a file is dropped, the browser must not leave the page to show it.
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    const { types, items, files } = event.dataTransfer;
    if (!types.includes("Files")) return;
    event.preventDefault();
    $("room").classList.toggle("dropping", isOpen && kind === "dragover");
    if (kind !== "drop") return;
    const folder = [...items].map((item) => item.webkitGetAsEntry()).find((entry) => entry?.isDirectory);
    if (folder) complain(new Error(`not attached: ${folder.name} is a folder; attach an archive of it`));
    else add([...files]);
  });
}

window.addEventListener("beforeunload", (event) => uploads.size && event.preventDefault());
