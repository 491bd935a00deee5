// What the reader has not read: the counts, and the ways to get there.

import { ask } from "./api.js";
import { $, complain } from "./dom.js";
import * as timeline from "./timeline.js";

let room = null;
let [lastMention, lastQuestion] = [0, 0];

export function show(next) {
  if (next.uid !== room?.uid) lastMention = lastQuestion = 0;
  room = next;
  const { unread, mentions, questions } = room.standing;
  $("unread").hidden = !unread && !mentions;
  $("first-unread").hidden = $("all-read").hidden = !unread;
  $("first-unread").textContent = `${unread.toLocaleString()} unread`;
  $("next-mention").hidden = !mentions;
  $("next-mention").textContent = `Next @ (${mentions})`;
  $("next-mention").ariaLabel = `Next mention, of ${mentions}`;
  $("next-question").hidden = !questions.length;
  $("next-question").textContent = `${questions.length} to answer`;
  markQuestions();
}

function markQuestions() {
  for (const tag of $("messages").querySelectorAll(".question")) {
    const awaits = room.standing.questions.includes(tag.closest(".message").message.id);
    if (awaits === tag.classList.contains("awaits")) continue;
    tag.classList.toggle("awaits");
    tag.textContent = awaits ? "awaits your answer" : "question";
  }
}

function nextQuestion() {
  const { questions } = room.standing;
  timeline.jump((lastQuestion = questions.find((id) => id > lastQuestion) ?? questions[0]));
}

export async function nextMention() {
  const asked = room.uid;
  const ids = (await ask(room, "mentions").catch(complain)) ?? [];
  if (room.uid !== asked || !ids.length) return;
  // A question stays among them until it is answered.
  lastMention = ids.find((id) => id > lastMention) ?? ids[0];
  timeline.jump(lastMention);
}

new MutationObserver(markQuestions).observe($("messages"), { childList: true });
$("next-question").onclick = nextQuestion;
$("next-mention").onclick = nextMention;
$("first-unread").onclick = () => timeline.toUnread(room.standing.first);
$("all-read").onclick = () => ask(room, "all_read", { mark: room.mark }).then(timeline.focus, complain);
