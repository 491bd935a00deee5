// Keeps up what the rows in view show of things that change without a new message.

import { $ } from "./dom.js";

// The least time between two runs of a job, in milliseconds.
const REST = 250;
const jobs = [];
let room = null;

export function show(next) {
  room = next;
  wakeAll();
}

// Runs `work(room)` when the room or the view has changed, and otherwise `every` so often.
export function repeat(work, every) {
  let [isBusy, isDue, timer] = [false, false, null];
  async function wake() {
    isDue = isBusy;
    if (isBusy || !room || room.gone || document.hidden) return;
    isBusy = true;
    clearTimeout(timer);
    // The banner tells of an outage, and the next run tries again.
    await work(room).catch((error) => error.code || error.passing || reportError(error));
    setTimeout(() => {
      isBusy = false;
      timer = setTimeout(wake, isDue ? 0 : every);
    }, REST);
  }
  jobs.push(wake);
}

export const wakeAll = () => jobs.forEach((wake) => wake());

new MutationObserver(wakeAll).observe($("messages"), { childList: true });
$("scroller").addEventListener("scroll", wakeAll);
document.addEventListener("visibilitychange", wakeAll);
