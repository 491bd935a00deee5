"""Reading a room in the terminal."""

import statistics
import threading
import time

from benchmarks.kit import timed
from tests.attention.stand_ins import webhook
from tests.support.homes import append, replace, until
from tests.terminal.screen import Screen

_BURST = 10_000
# Seconds that the background process gets to read a room ahead of `inbox`.
_REST = 3


def run(bench):
    with bench.machines() as machines:
        home = machines("a")
        for lines in (100, bench.large):
            chat = home.folder / f"chat-{lines}.md"
            chat.write_bytes(b"[09:00 cy] the needle\n" + _history(bench, lines))
            for measure in (_printing, _searching, _chatting, _logging):
                for name, value, target in measure(bench, home, chat):
                    bench.report(f"{name}, {lines:,} lines", value * 1000, "ms", target)
    with bench.machines() as machines:
        _inbox(bench, machines("a"))
    with bench.machines() as machines:
        _notifying(bench, machines.pair())


def _inbox(bench, home):
    chats = [home.host(f"room-{number}.md") for number in range(49)]
    for chat in chats:
        append(chat, bench.chat(100) + b"[10:00 ann] @human look\n" + bench.chat(100))
    large = home.folder / "large.md"
    large.write_bytes(b"[09:00 cy] @human the first line\n" + _history(bench, bench.large))
    home.settled(home.host(large.name))

    def after_news():
        append(large, bench.chat(20) + b"[10:00 ann] @human again\n")
        home.settled(large)
        return timed(home, "tailroom", "inbox")

    name = f"`inbox` over 50 rooms, one of {bench.large:,} lines"
    time.sleep(_REST)
    first = timed(home, "tailroom", "inbox") * 1000
    bench.report(f"{name}, the first time, {_REST} s after hosting", first, "ms", 100)
    bench.report(name, _median(9, timed, home, "tailroom", "inbox") * 1000, "ms", 100)
    bench.report(f"{name} with new messages", _median(9, after_news) * 1000, "ms", 100)
    replace(large, b"# A title\n" + large.read_bytes())
    home.settled(large)
    time.sleep(_REST)
    rewritten = timed(home, "tailroom", "inbox") * 1000
    bench.report(f"{name}, {_REST} s after that was rewritten", rewritten, "ms", 100)
    assert sum(len(room["mentions"]) for room in home.json("inbox")["rooms"]) == 59


def _notifying(bench, pair):
    with webhook() as hook:
        pair.a.run("notify", pair.file_a, "on", "--url", f"json://{hook.address}")
        waits = []
        for number in range(15):
            time.sleep(0.5)
            start = time.perf_counter()
            append(pair.file_b, f"[10:00 bob] @human number {number}\n")
            until(lambda: len(hook.got) > len(waits))
            waits.append(1000 * (hook.got[-1]["at"] - start))
    name = "A mention from another machine reaches a webhook"
    bench.report(f"{name}, median", statistics.median(waits), "ms", 200)
    bench.report(f"{name}, slowest of 15", max(waits), "ms", 200)


def _history(bench, lines):
    """Two authors, two scripts and some code, ending in a block that needs highlighting."""
    code = b"[10:00 bob] see `fix`:\n  ```python\n  def fix(): return 1\n  ```\n"
    rounds = (
        bench.chat(80) + bench.chat(16, author="bob", script="other") + code
        for _ in range(lines // 100)
    )
    return b"".join(rounds)


def _median(runs, measure, *args):
    return statistics.median(measure(*args) for _ in range(runs))


def _printing(bench, home, chat):
    def first_line():
        start = time.perf_counter()
        tail = home.popen("tail", chat)
        assert tail.stdout.readline()
        seconds = time.perf_counter() - start
        tail.kill()
        tail.wait()
        return seconds

    yield "`read` prints", _median(9, timed, home, "tailroom", "read", chat), 100
    yield "`tail` prints", _median(9, first_line), 100


def _searching(bench, home, chat):
    queries = {
        "a word that only the first line has": ["needle"],
        "a common word": ["schema"],
        "two common words that never meet": ["schema", "数据库"],
    }
    for name, terms in queries.items():
        yield (
            f"`search` for {name}",
            _median(3, timed, home, "tailroom", "search", chat, *terms),
            1000,
        )


def _chatting(bench, home, chat):
    def usable():
        start = time.perf_counter()
        with Screen(home, "chat", chat) as screen:
            screen.shows("def fix()", "Message as")
            _echo(screen, "ready")
            return time.perf_counter() - start

    yield "`chat` shows a room that was never read, and takes a key", usable(), 1000
    home.run("inbox", chat, "--clear")
    yield "`chat` shows the room and takes a key", _median(5, usable), 1000
    with Screen(home, "chat", chat) as screen:
        screen.shows("Message as")
        start = time.perf_counter()
        append(chat, bench.chat(_BURST) + b"[10:00 ann] end of the burst\n")
        screen.shows("end of the burst")
        yield "`chat` shows the end of a 10,000-line write", time.perf_counter() - start, 1000

        writer = threading.Thread(target=_trickle, args=(chat, bench.chat(_BURST)))
        writer.start()
        echoes = []
        while writer.is_alive():
            echoes.append(_echo(screen, f"key{len(echoes)}"))
        yield "`chat`'s slowest key while 10,000 lines stream in", max(echoes), 250


def _echo(screen, word):
    start = time.perf_counter()
    screen.type(f"\x15{word}")
    screen.shows(f"│ {word}")
    return time.perf_counter() - start


def _trickle(chat, text):
    lines = text.splitlines(keepends=True)
    for at in range(0, len(lines), 10):
        append(chat, b"".join(lines[at : at + 10]))
        time.sleep(0.002)


def _logging(bench, home, chat):
    # The room's past goes into one commit, which takes seconds rather than minutes.
    home.run("log", chat, "--last", 0)
    append(chat, bench.chat(_BURST))
    start = time.perf_counter()
    assert home.json("log", chat)["added"] == _BURST
    yield "`log` takes in 10,000 messages", time.perf_counter() - start, 5000
