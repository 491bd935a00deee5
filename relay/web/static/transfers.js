// Moving a file's bytes to the server and back.

import { failure, tokenFor } from "./api.js";
import { complain, element } from "./dom.js";

const formFor = (room, { id, name }) => ({ token: tokenFor(room.seat), id, name });

// `fetch` tells nothing of an upload's progress.
export function upload(room, file, signal, progressed) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const call = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    call.open("POST", `web/upload/${room.uid}?${new URLSearchParams({ name: file.name })}`);
    call.setRequestHeader("Authorization", `Bearer ${tokenFor(room.seat)}`);
    call.setRequestHeader("Content-Type", "application/octet-stream");
    call.upload.onprogress = ({ loaded }) => progressed(loaded);
    call.onloadend = () =>
      call.status === 200 && call.response ? resolve(call.response) : reject(failure(room.seat, call.status, call.response));
    signal.onabort = () => call.abort();
    call.send(file);
  });
}

// The type has a browser show it only inside an `img`, and there only if it is a bitmap.
export async function bytesOf(room, file) {
  const body = new URLSearchParams(formFor(room, file));
  const response = await fetch(`web/download/${room.uid}`, { method: "POST", body });
  if (!response.ok) throw failure(room.seat, response.status, await response.json());
  return new Blob([await response.blob()], { type: "application/octet-stream" });
}

// The browser saves a form's answer straight to disk. Only a refusal loads, and it does so out of sight.
export function download(room, file) {
  const frame = element("iframe", { name: `download-${window.length}`, hidden: true });
  const fields = Object.entries(formFor(room, file)).map(([name, value]) => element("input", { name, value }));
  const where = { method: "POST", action: `web/download/${room.uid}`, target: frame.name, hidden: true };
  const form = element("form", where, ...fields);
  document.body.append(frame, form);
  frame.onload = () => {
    if (frame.contentDocument?.URL !== "about:blank") complain(new Error(`${file.name} could not be downloaded; try again`));
  };
  form.submit();
  form.remove();
}
