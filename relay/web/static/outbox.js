// Posts that the server has yet to take. They go in order, and outlast a reload.

import { ask, insist, random } from "./api.js";
import { $, complain, element } from "./dom.js";
import * as drafts from "./drafts.js";
import { shelf } from "./storage.js";

const stored = shelf("outbox");
const queues = new Map();
// Fires "returned" once a refused post is back in its room's draft.
export const events = new EventTarget();

export function send({ uid, seat, label, me }, { text, replyTo, files }) {
  const order = Math.max(0, ...stored.all().map((each) => each.order)) + 1;
  // The server stores a client_id once, so sending again after a lost answer is harmless.
  const item = { uid, seat, label, order, post: { text, files, me, reply_to: replyTo, client_id: random() } };
  enqueue(item, stored.set(item.post.client_id, item));
}

export function resume() {
  for (const item of stored.all().sort((a, b) => a.order - b.order)) enqueue(item, true);
}

export const discard = stored.clear;

function enqueue(item, isStored) {
  const id = item.post.client_id;
  const about = item.post.text.slice(0, 200) || item.post.files.map((file) => file.name).join(", ");
  const pending = element("p", {}, `Sending to #${item.label}: ${about}`);
  $("outbox").append(pending);
  const earlier = queues.get(item.uid) ?? Promise.resolve([]);
  // Each step hands on the refused posts, which go back together and in order.
  const mine = earlier.then(async (refused) => {
    const error = await insist(() => ask(item, "post", item.post)).then(() => null, (error) => error);
    // Another tab may have given it back already.
    if (error && (!isStored || stored.get(id))) refused.push({ item, error });
    else stored.remove(id);
    pending.remove();
    if (queues.get(item.uid) !== mine || !refused.length) return refused;
    giveBack(refused);
    return [];
  });
  queues.set(item.uid, mine);
}

function giveBack(refused) {
  const { item, error } = refused[0];
  const since = drafts.draftFor(item);
  const text = [...refused.map((each) => each.item.post.text), since.text].filter(Boolean).join("\n");
  const files = [...refused.flatMap((each) => each.item.post.files ?? []), ...since.files];
  drafts.change(item, { text, files, replyTo: item.post.reply_to ?? since.replyTo });
  for (const each of refused) stored.remove(each.item.post.client_id);
  events.dispatchEvent(new Event("returned"));
  complain(new Error(`not sent to #${item.label}: ${error.message}`));
}

window.onbeforeunload = (event) => {
  if ($("outbox").children.length) event.preventDefault();
};
