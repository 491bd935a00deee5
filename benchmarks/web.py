"""The web page, in headless Chromium."""

import statistics
import time

from tests.support.homes import append, arrives
from tests.web.browser import Tab, launched

# Notes when each text first shows, and the longest wait between two frames. It runs in the page,
# so that the time which Playwright takes to look does not count.
_PROBE = """
window.shows = (selector, text) => new Promise((resolve) => {
  const look = () => {
    const last = document.querySelector(selector);
    if (last?.textContent.includes(text)) requestAnimationFrame(() => resolve(performance.now()));
    else requestAnimationFrame(look);
  };
  look();
});
window.watchFrames = () => {
  let [last, longest] = [performance.now(), 0];
  const frame = () => {
    [last, longest] = [performance.now(), Math.max(longest, performance.now() - last)];
    requestAnimationFrame(frame);
  };
  frame();
  window.longestFrame = () => longest;
};
"""
_SEARCH = """async ([query, until]) => {
  const [box, start] = [document.getElementById("query"), performance.now()];
  box.value = query;
  box.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
  return await shows("#found", until) - start;
}"""
_SEARCHES = {
    "a word on the first line": ("needle", "1 message found"),
    "a common word": ("schema", " messages"),
    "two words that are never in one message": ("left right", "No messages found"),
}
_RUNS = 3


def run(bench):
    with launched() as browser:
        for lines in (100, bench.large):
            with bench.machines() as machines:
                _measure(bench, browser, machines("host"), machines("guest"), lines)


def _measure(bench, browser, host, guest, lines):
    def filler():
        return b"[10:00 ann] left\n" + bench.chat(48) + b"[10:00 ann] right\n"

    history = b"".join(filler() for _ in range(lines // 50))
    append(
        host.folder / "chat.md", b"[09:00 ann] needle\n" + history + b"[11:00 ann] the last line\n"
    )
    file = host.host()
    host.settled(file)
    arrives(mirror := guest.join(host.invite("chat", "bob")), "the last line")
    _open_unread(bench, browser, guest, lines)
    ways = {
        "invite link": lambda: host.invite("chat", "sam", "--web"),
        "guest's `tailroom web`": lambda: guest.json("web", "chat")["url"],
    }
    for way, link in ways.items():
        where = f"{lines:,} lines, {way}"
        # Otherwise the page opens at the first unread message.
        guest.run("inbox", "chat", "--clear")
        tabs = [_open(browser, link()) for _ in range(_RUNS)]
        loaded = statistics.median(seconds for _, seconds in tabs)
        note = "from navigation to the last message drawn, in a fresh profile"
        bench.report(f"Page usable, {where}", loaded, "ms", 1000, note=note)
        for tab, _ in tabs[:-1]:
            tab.context.close()
        tab = tabs[-1][0]
        tab.page.keyboard.press("Control+k")
        for what, search in _SEARCHES.items():
            took = statistics.median(tab.page.evaluate(_SEARCH, search) for _ in range(_RUNS))
            bench.report(f"Search for {what}, {where}", took, "ms", 1000)
        tab.page.keyboard.press("Escape")
        # The page may have opened further up, at what is new.
        tab.page.locator("#scroller").press("End")
        tab.box.focus()
        _burst(bench, tab, file, where)
        tab.context.close()
        append(file, last := f"[11:00 ann] the last line, after the {way}\n")
        arrives(mirror, last)


def _open_unread(bench, browser, guest, lines):
    guest.run("inbox", "chat")
    tab, took = _open(browser, guest.json("web", "chat")["url"], ".first-new", "needle")
    note = "to the first unread message drawn, once they have been counted"
    bench.report(f"Page usable, {lines:,} lines, all unread", took, "ms", 1000, note=note)
    tab.context.close()


def _open(browser, link, selector=".message:last-child", text="the last line"):
    tab = Tab(browser, link)
    tab.page.add_init_script(f"{_PROBE} window.loaded = shows({selector!r}, {text!r});")
    return tab, tab.open().page.evaluate("loaded")


def _burst(bench, tab, file, where):
    """Ten thousand lines in a hundred writes, while the reader types."""
    pieces = [bench.chat(100) for _ in range(100)]
    tab.page.evaluate("watchFrames()")
    for piece in pieces:
        append(file, piece)
        tab.page.keyboard.type("a")
    start = time.perf_counter()
    ending = bench.message()
    append(file, ending)
    tab.page.evaluate("(text) => shows('.message:last-child', text)", ending.split()[2])
    behind = 1000 * (time.perf_counter() - start)
    assert tab.box.input_value() == "a" * len(pieces)
    note = "taken as the bound of responsive; the reader types throughout"
    frame = tab.page.evaluate("longestFrame()")
    bench.report(f"Longest frame in a 10,000-line burst, {where}", frame, "ms", 200, note=note)
    bench.report(f"Last line drawn after the burst, {where}", behind, "ms", 1000)
