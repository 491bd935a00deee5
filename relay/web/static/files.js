// One attachment of a message, as a card: its state, its preview, and saving it.

import * as dialog from "./dialog.js";
import { $, element, sentence, sizeOf } from "./dom.js";
import { bytesOf, download } from "./transfers.js";
import { wakeAll } from "./upkeep.js";

const IMAGE = /\.(png|jpe?g|gif|webp|avif|bmp)$/i;
// A preview is held in memory, and a small file can unpack to a vast picture.
const [MAX_BYTES, MAX_PIXELS] = [8 << 20, 50e6];

export function card(file, room) {
  const hasPreview = IMAGE.test(file.name) && file.size <= MAX_BYTES;
  // It has its height from the start, so that no message moves when the picture comes.
  const preview = hasPreview && element("button", { className: "preview", disabled: true }, "No preview yet");
  const note = element("small", {}, sizeOf(file.size));
  const label = element("span", { className: "who" }, element("b", {}, file.name), note);
  const button = element("button", { className: "save" }, $("attach").firstElementChild.cloneNode(true), label);
  button.title = `Download ${file.name}`;
  const made = element("div", { className: "file", file, room, preview, note, isWanted: hasPreview }, preview, button);
  button.onclick = () => {
    if (made.dataset.state === "here") return download(room, file);
    Object.assign(made, { isWanted: true, savesOnArrival: true });
    wakeAll();
  };
  return made;
}

// An object URL is the page's own, so this one lasts only until the picture has loaded.
async function picture({ room, file }) {
  const image = element("img", { alt: file.name, src: URL.createObjectURL(await bytesOf(room, file)) });
  await new Promise((resolve) => (image.onload = image.onerror = resolve));
  URL.revokeObjectURL(image.src);
  if (!image.naturalWidth) return "No preview: this is not an image.";
  return image.naturalWidth * image.naturalHeight > MAX_PIXELS ? "No preview: this image is too large." : image;
}

async function drawPreview(shown) {
  const content = await picture(shown).catch(() => null);
  // The next look tries again.
  if (!content) return delete shown.dataset.state;
  shown.preview.replaceChildren(content);
  if (typeof content === "string") return;
  Object.assign(shown.preview, { disabled: false, ariaLabel: `Enlarge ${shown.file.name}` });
  shown.preview.onclick = async () => {
    const large = await picture(shown).catch(() => "It could not be loaded.");
    if (shown.isConnected) dialog.open({ title: shown.file.name, body: [element("div", { className: "enlarged" }, large)] });
  };
}

export function drawState(shown, { state, arrived, why }) {
  const { file, room } = shown;
  const about = {
    coming: `On its way, ${Math.floor((100 * arrived) / (file.size || 1))}%`,
    elsewhere: shown.wasWanted ? "On its way" : "Fetched when you download it",
    missing: why && sentence(why),
  }[state];
  shown.dataset.state = state;
  shown.note.textContent = [sizeOf(file.size), about].filter(Boolean).join(" · ");
  if (state !== "here") return;
  if (shown.preview) drawPreview(shown);
  if (shown.savesOnArrival) download(room, file);
  shown.savesOnArrival = false;
}
