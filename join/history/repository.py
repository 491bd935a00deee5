"""A git repository of one chat, in the home, where no other repository or setting reaches it.

A sandbox keeps its own in a spare folder. Git never runs there from outside, since a repository's
settings can name programs.
"""

import contextlib
import os
import shutil
import subprocess
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from tailroom import names
from tailroom.chat import diff, messages
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.history import commits
from tailroom.join.inbox import seen
from tailroom.join.inbox.backlog import Backlog
from tailroom.join.inbox.cursor import make_mark
from tailroom.platform import disk, locks
from tailroom.protocol import lineid
from tailroom.state import forgotten, migrations, paths, reconcile_note, sandbox

if TYPE_CHECKING:
    from tailroom.state.positions import ReadMark

# An interrupted import keeps its commits up to the last multiple of this.
_CHECKPOINT = 20_000
_PLACE = migrations.HOME_FILES["tailroom.json"]


class _Imported(TypedDict, total=False):
    head: str
    mark: "ReadMark | None"
    heals: int


class Repository:
    def __init__(self, chat: str) -> None:
        if not shutil.which("git"):
            raise TailroomError("`tailroom log` needs git; install it", "no_git")
        self.chat = chat
        self.folder = Path(sandbox.writable(chat, paths.history(chat)))
        # Messages committed by `update`.
        self.added = 0
        stem, suffix = os.path.splitext(os.path.basename(chat))
        self._first = disk.file_name(names.safe_label(stem)) + (
            ".txt" if suffix == ".txt" else ".md"
        )
        self._place = str(self.folder / ".git" / "tailroom.json")
        self._mark: ReadMark | None = None

    def update(self, last: int | None, progress: Callable[[int], None]) -> None:
        """Commits each new message. With `last`, all before that many share one commit."""
        with locks.Lock(f"{self.folder}.lock"), ChatFile(self.chat) as file:
            self.folder.mkdir(exist_ok=True)
            self._git("init", "--quiet", "--template=", f"--initial-branch={commits.BRANCH}")
            head = self._check_out()
            place: _Imported = sandbox.load(self._place, _PLACE)
            heals, known = reconcile_note.load(self.chat)
            # After a crash the place is behind the commits, and their text tells what is new.
            mark = place.get("mark") if place.get("head") == head else None
            news = known if head and place.get("heals") != heals else None
            end, had = file.finished_end(), partial(self._seen, file)
            backlog = Backlog(file, end, mark if head else make_mark(file, 0, 0), had, news)
            self._import(self._stream(backlog, head, last, progress))
            place = {"head": self._check_out(), "mark": self._mark, "heals": heals}
            sandbox.save(self._place, place, _PLACE)

    def parts(self) -> list[str]:
        """The files that hold the chat, in order."""
        return sorted(
            self._git("ls-files", "-z").split("\0")[:-1],
            key=lambda name: (name != self._first, name),
        )

    def recent(self, count: int) -> list[dict[str, str]]:
        """The latest commits, oldest first."""
        shown = "--format=%H%x00%an%x00%aI%x00%s"
        rows = self._git("log", "--branches", f"-n{min(count, 1 << 30)}", "--reverse", shown)
        keys = ("commit", "author", "time", "subject")
        return [dict(zip(keys, row.split("\0"), strict=True)) for row in rows.split("\n") if row]

    def _stream(
        self, backlog: Backlog, head: str, last: int | None, progress: Callable[[int], None]
    ) -> Iterator[bytes]:
        file, parts = backlog.file, self.parts()
        text = (self.folder / parts[-1]).read_bytes() if parts else b""
        stream = commits.ImportStream(
            self._first, max(0, len(parts) - 1), text, head, file.stat.st_mtime, file.style
        )
        secrets = forgotten.keys(self.chat)
        done = 0 if last is None else _start_of_last(file, last, backlog.end)
        for index, block in enumerate(backlog.text_until(done)):
            yield (b"" if index else stream.commit("tailroom", "Earlier history")) + stream.add(
                forgotten.blot(block, secrets)
            )
        for lines in commits.by_message(line for line in backlog.lines() if line.start >= done):
            raw = b"".join(
                file.read(line.start, line.end).removesuffix(b"\n") + b"\n" for line in lines
            )
            blotted = forgotten.blot(raw, secrets)
            # A commit's subject quotes its lines.
            shown = lines if blotted == raw else messages.parse(blotted, file.style.grammar)
            yield stream.message(shown, blotted)
            self.added, done = self.added + 1, lines[-1].end
            if self.added % _CHECKPOINT == 0:
                yield b"checkpoint\n"
                progress(self.added)
        yield b"done\n"
        # Inert lines at the end wait for the next message.
        passed = backlog.end
        for _ in range(backlog.count_from(done)):
            passed = file.line_start(passed - 1)
        # The next run must know whose message bare text continues.
        nearby = next(file.lines(file.line_start(max(0, passed - 1)), passed), None)
        self._mark = backlog.mark_at(passed, nearby)

    def _import(self, stream: Iterator[bytes]) -> None:
        with self._start("-c", "pack.compression=1", "fast-import", "--quiet", "--done") as git:
            assert git.stdin
            with contextlib.suppress(BrokenPipeError):
                git.stdin.writelines(stream)
            self._finish(git)

    def _check_out(self) -> str:
        """Makes the files match the last commit, and returns its id if there is one."""
        head = self._git("for-each-ref", "--format=%(objectname)", f"refs/heads/{commits.BRANCH}")
        if head:
            self._git("checkout", "--quiet", "--force", commits.BRANCH)
        return head.strip()

    def _seen(self, file: ChatFile) -> "array[int]":
        """The rows of the committed lines. A tombstone stands for its line in the file."""
        secrets = forgotten.keys(self.chat)
        behind: dict[bytes, bytes] = {}
        for block in file.blocks(0, file.size if secrets else 0):
            pairs = zip(block.split(b"\n"), diff.exact_keys(block), strict=False)
            behind |= {lineid.tombstone(line): line for line, key in pairs if key in secrets}
        rows = array("Q")
        for part in self.parts():
            lines = (self.folder / part).read_bytes().split(b"\n")
            text = b"\n".join(behind.get(line, line) for line in lines)
            rows += seen.rows(text, file.style.grammar, lambda _: False)
        return rows

    def _git(self, *args: str) -> str:
        with self._start(*args) as git:
            return self._finish(git)

    def _start(self, *args: str) -> "subprocess.Popen[bytes]":
        # A hook of the user's own repository runs with GIT_DIR and its like set.
        env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": ".git"}
        # Without this, glibc hands zlib's buffers back to the kernel after every object.
        env["MALLOC_TOP_PAD_"] = str(16 << 20)
        pipe = subprocess.PIPE
        return subprocess.Popen(
            ["git", *args], cwd=self.folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe
        )

    def _finish(self, git: "subprocess.Popen[bytes]") -> str:
        out, err = (each.decode(errors="replace") for each in git.communicate())
        if git.returncode:
            raise TailroomError(
                f"git failed in {self.folder}: {err.strip()[:500]}; if the repository is damaged, "
                "delete it and run this again",
                "git",
            )
        return out


def _start_of_last(file: ChatFile, count: int, end: int) -> int:
    found = file.last_messages(count, end)
    return found[0].lines[0].start if found else end
