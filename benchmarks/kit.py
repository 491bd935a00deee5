"""What the suites share: seeded inputs, clocks and the rows that they report."""

import contextlib
import itertools
import os
import random
import select
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from inotify_simple import INotify, flags

from tests.support.homes import BIN, Machines, append

DIALECTS = ("flat", "round", "comment", "stitchpad", "initials")
_WORDS = {
    "latin": "the build fails on main please rebase and check schema migration auth token fix",
    "other": "请 检查 数据库 迁移 сборка падает проверь схему ビルド 失敗 確認 مراجعة الرمز 🙂",
}


@dataclass
class Row:
    measure: str
    value: float
    unit: str
    # The target, in the same unit. With `at_least`, more is better.
    target: float | None = None
    at_least: bool = False
    # Where the target comes from, or what a peer did in the same run.
    note: str = ""

    @property
    def gap(self):
        """Above 1, the target is missed."""
        if self.target is None:
            return 0.0
        return (
            self.target / max(self.value, 1e-9)
            if self.at_least
            else self.value / max(self.target, 1e-9)
        )


class Bench:
    def __init__(self, folder, seed, quick):
        self.folder = Path(folder)
        self.random = random.Random(seed)
        # Smaller inputs and shorter waits, to try a suite out.
        self.quick = quick
        self.large = 50_000 if quick else 1_000_000
        self.rows = []
        self._scratch = itertools.count()

    def report(self, *fields, **named):
        row = Row(*fields, **named)
        self.rows.append(row)
        verdict = "" if row.target is None else "MISSED" if row.gap > 1 else "met"
        print(f"{row.measure}: {row.value:,.2f} {row.unit} {verdict} {row.note}", flush=True)

    def scratch(self):
        folder = self.folder / str(next(self._scratch))
        folder.mkdir()
        return folder

    def machines(self):
        return Machines(self.scratch(), env={})

    def message(self, dialect="flat", author="ann", script="latin", size=45):
        words, rng = _WORDS[script].split(), self.random
        text = " ".join([f"{rng.getrandbits(40):x}", *rng.choices(words, k=max(1, size // 8))])
        clock = f"{rng.randrange(1, 13):02}:{rng.randrange(60):02}"
        either = rng.choice([author, "cy"])
        return {
            "flat": f"[{clock} {author}] {text}\n",
            "round": f"## Round {rng.randrange(999)} — {author} → all\n\n{text}\n\n---\n",
            "comment": f"**💬 Human [{clock}]:** {text}\n",
            "stitchpad": f"\n## @{author} · {clock} PM\n\n{text}\n",
            "learned": f"### {either} [2027-01-04 09:15] - {text[:10]}\n\n{text}\n\n",
            "initials": f"[{author[0].upper()}] {text}\n",
        }[dialect]

    def chat(self, lines, **options):
        """About that many lines of chat."""
        each = self.message(**options).count("\n")
        return "".join(self.message(**options) for _ in range(max(1, lines // each))).encode()

    def start_ratio(self, home, *args, program="tailroom", before=None, input=None, runs=31):
        """A command's time as a multiple of bare Python's just after it: the median ratio."""
        ratios = []
        for _ in range(runs):
            if before:
                before()
            with on_one_core():
                ours = timed(home, program, *args, input=input)
                ratios.append(ours / timed(home, "python", "-c", "pass"))
        return statistics.median(ratios)


@contextlib.contextmanager
def on_one_core():
    """Processes started in turn would alternate between cores, whose speeds can differ."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def timed(home, program, *args, input=None):
    """The seconds that a whole process takes."""
    command = [BIN / program, *map(str, args)]
    start = time.perf_counter()
    done = subprocess.run(command, env=home.env, cwd=home.folder, input=input, capture_output=True)
    seconds = time.perf_counter() - start
    assert done.returncode == 0, (command, done.stdout, done.stderr)
    return seconds


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def crossing(source, target, data, timeout=120):
    """The seconds from appending to one file until another ends with the same bytes."""
    data = data if isinstance(data, bytes) else data.encode()
    ending = data[-200:]
    if target not in _watchers:
        _watchers[target] = INotify()
        _watchers[target].add_watch(Path(target).parent, flags.MODIFY | flags.MOVED_TO)
    watcher = _watchers[target]
    start = time.perf_counter()
    append(source, data)
    while _ending(target, len(ending)) != ending:
        assert time.perf_counter() - start < timeout, f"nothing reached {target}"
        if select.select([watcher], [], [], 0.05)[0]:
            watcher.read(0)
    return time.perf_counter() - start


_watchers = {}


def _ending(path, size):
    try:
        with open(path, "rb") as file:
            return os.pread(file.fileno(), size, max(0, os.fstat(file.fileno()).st_size - size))
    except FileNotFoundError:
        return b""


def latencies(bench, source, target, count=300, pause=0.02, **options):
    """Milliseconds for each of `count` single messages."""
    found = []
    for _ in range(count // 5 if bench.quick else count):
        time.sleep(pause)
        found.append(1000 * crossing(source, target, bench.message(**options)))
    return found


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def cpu_seconds(pid):
    """From the scheduler's own count, which is finer than clock ticks."""
    total = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += int((thread / "schedstat").read_text().split()[0])
    return total / 1e9
