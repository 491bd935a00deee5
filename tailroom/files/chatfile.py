"""Reading a chat file in pieces, and the one way to append to it."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from functools import cached_property

from tailroom import names
from tailroom.chat import grammar, messages, structure
from tailroom.errors import TailroomError
from tailroom.platform import disk, real_paths
from tailroom.state import home, room_record, room_style, sandbox, write_log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# A last line without a newline is taken as complete after this many seconds. Editors that save by
# themselves do so every one or two.
UNFINISHED = 3.0
# Enough text before or after a place to tell whether it is inside a code fence.
CONTEXT = 2 * structure.MAX_QUOTE
_WINDOW = 128 << 10
# In messages.
_LATELY = 500
# Of a line that is over the limit, readers get this much.
_STUB = 1000
# Not NUL, which UTF-16 has, nor those that a terminal's output has.
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])


def check_encoding(path: str, opening: bytes) -> None:
    """Refuses a file in which an appended line would be garbage. `opening` is its start."""
    if opening.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise TailroomError(
            f"{path} is in UTF-16, as PowerShell's > writes it; save it as UTF-8, and append with "
            "`Add-Content -Encoding utf8` or `tailroom say`",
            "bad_encoding",
        )
    if b"\n" not in opening and opening.count(b"\r") > 1:
        raise TailroomError(
            f"the lines of {path} end with CR alone; save it with LF or CRLF line endings",
            "bad_encoding",
        )


def check_is_text(path: str) -> None:
    """Before a file is first shared, since a bridge would publish it and append to it."""
    with ChatFile(path) as file:
        opening = file.read(0, 8192)
    controls = len(opening) - len(opening.translate(None, _CONTROLS))
    if opening.startswith(b"%PDF-") or b"\0\0\0" in opening[:512] or controls > len(opening) / 32:
        raise TailroomError(
            f"{path} is a binary file, and a chat must be text; name a .md or .txt file",
            "not_text",
        )


def new_path(given: str) -> str:
    """The real path for a chat that a user names, and that may not exist yet."""
    if problem := disk.name_problem(given):
        raise TailroomError(f"{given} cannot be a chat: {problem}; choose another name", "usage")
    return home.real_path(given)


def ends_line(ending: bytes) -> bool:
    """Whether text with these last two bytes is whole. In UTF-16 a NUL follows the LF."""
    return not ending or ending.endswith((b"\n", b"\n\0"))


def speakers(path: str) -> set[str]:
    """The members who have written lately."""
    with ChatFile(path) as chat:
        span = 64 * _LATELY
        while True:
            start = chat.message_start(max(0, chat.size - span))
            text = b"".join(chat.blocks(start, chat.size))
            cuts = structure.by_line(text, start, chat.cuts(start, chat.size))
            found = structure.Structure(grammar.split(text), chat.style.grammar, cuts)
            heads = list(filter(None, found.heads))[-_LATELY:]
            if len(heads) == _LATELY or not start or span > 4 * grammar.MAX_LINE:
                return set(map(names.seat_of, grammar.authors(heads)))
            span *= 4


def append(path: str, data: bytes) -> None:
    """Appends a finished message, after any line that is still being written."""
    give_up = time.monotonic() + UNFINISHED
    while True:
        with ChatFile(path, disk.APPENDING) as chat:
            if chat.ends_in_newline() or chat.is_still() or time.monotonic() > give_up:
                return chat.append(data if chat.ends_in_newline() else b"\n" + data)
        time.sleep(0.01)


class ChatFile:
    """A chat file as it was when opened: later growth is not read."""

    def __init__(self, path: str, flags: int = os.O_RDONLY, wait: bool = True) -> None:
        self.path = path
        self.fd = _open(path, flags, wait)
        self.stat = os.fstat(self.fd)
        self.size = self.stat.st_size
        with contextlib.ExitStack() as held:
            held.callback(self._close_file)
            if not stat.S_ISREG(self.stat.st_mode):
                raise TailroomError(
                    f"{path} is not a regular file; name the chat file", "not_a_file"
                )
            check_encoding(path, self.read(0, 4096))
            self._held = held.pop_all()

    def __enter__(self) -> ChatFile:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _close_file(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1

    @cached_property
    def style(self) -> room_style.Style:
        return room_style.of_file(self.path, self.read, self.size)

    @cached_property
    def _is_local(self) -> bool:
        return not room_record.exists(self.path)

    @cached_property
    def _writes(self) -> write_log.WriteLog:
        file = write_log.newest(self.path) if self._is_local else ""
        reading = write_log.reading(self.path, self.style.grammar, self._read_whole, file)
        log = self._held.enter_context(reading)
        self._observe(log)
        return log

    def observe(self) -> None:
        """Remembers where the file ends now. A chat with a bridge leaves that to the bridge."""
        with contextlib.suppress(OSError, TailroomError):
            if self._is_local and sandbox.keeps_state(self.path):
                with self._changing() as log:
                    self._observe(log)

    def cuts(self, start: int, stop: int) -> list[structure.Cut]:
        return self._writes.cuts(start, stop)

    @property
    def are_cuts_guessed(self) -> bool:
        """The file was rewritten, and no bridge has yet put its cuts right."""
        return self._writes.is_relocated

    def append(self, data: bytes) -> None:
        from tailroom.platform import appending

        with contextlib.ExitStack() as stack:
            log = None
            # A chat works without a log that can be written.
            with contextlib.suppress(OSError, TailroomError):
                log = stack.enter_context(self._changing())
                self._observe(log)
                log.last.finish()
            end = appending.append(self.fd, data)
            if log:
                log.observe(end, time.time())
                log.last.finish()

    def _observe(self, log: write_log.WriteLog) -> None:
        end = self.finished_end()
        log.observe(end + (end > self.line_start(end)), self.stat.st_mtime)

    def _read_whole(self, start: int, end: int) -> bytes:
        """With the newline that a last line will get."""
        text = self._read_now(start, end)
        return text + b"\n" if len(text) < end - start and not ends_line(text[-2:]) else text

    def _changing(self) -> contextlib.AbstractContextManager[write_log.WriteLog]:
        file = write_log.to_change(self.path) if self._is_local else ""
        return write_log.changing(self.path, self.style.grammar, self._read_whole, file)

    def _read_now(self, start: int, end: int) -> bytes:
        return disk.pread(self.fd, max(0, end - start), start)

    def read(self, start: int, end: int) -> bytes:
        return self._read_now(start, min(end, self.size))

    def ends_in_newline(self) -> bool:
        return ends_line(self.read(max(0, self.size - 2), self.size))

    def is_still(self) -> bool:
        return time.time() - self.stat.st_mtime >= UNFINISHED

    def finished_end(self) -> int:
        """Where the complete lines end."""
        is_whole = self.is_still() and not self.ends_in_newline()
        return self.size if is_whole else self.line_start(self.size)

    def line_start(self, offset: int) -> int:
        """The start of the line that holds `offset`."""
        step = 4096
        while offset > 0:
            start = max(0, offset - step)
            if (found := self.read(start, offset).rfind(b"\n")) >= 0:
                return start + found + 1
            offset, step = start, min(step * 4, _WINDOW)
        return 0

    def line_end(self, offset: int) -> int:
        """The end of the line that holds `offset`."""
        step = 4096
        while offset < self.size:
            if (found := self.read(offset, offset + step).find(b"\n")) >= 0:
                return offset + found + 1
            offset, step = offset + step, min(step * 4, _WINDOW)
        return self.size

    def pieces(self, start: int, end: int) -> Iterator[tuple[int, int, bytes]]:
        """The text between two line boundaries in pieces of whole lines, each with its offsets.

        A line that is over the limit is a piece of its own, with only its start as the text.
        """
        while start < end:
            text = self.read(start, min(end, start + _WINDOW))
            stop = end if start + _WINDOW >= end else start + text.rfind(b"\n") + 1
            if stop == start:
                stop = min(end, self.line_end(start))
                note = f" ⟨a line of {stop - start:,} bytes⟩".encode()
                is_over = stop - start > grammar.MAX_LINE + 1
                text = text[:_STUB] + note if is_over else self.read(start, stop)
            text = text[: stop - start]
            if not text:
                return  # The file was cut short under us.
            yield start, stop, text if text.endswith(b"\n") else text + b"\n"
            start = stop

    def blocks(self, start: int, end: int) -> Iterator[bytes]:
        return (text for _, _, text in self.pieces(start, end))

    def count_lines(self, start: int, end: int) -> int:
        return sum(block.count(b"\n") for block in self.blocks(start, end))

    def lines(self, start: int, end: int, context: int | None = None) -> Iterator[messages.Line]:
        """The lines between two line boundaries, parsed as they are asked for.

        `context` is where the message around `start` begins, if the caller knows.
        """
        if context is None and start < end:
            context = self._context_for(start)
        above, context = None, context or 0
        for first_at, stop, text in self.pieces(start, end):
            before = self.read(context, first_at)
            after = self.read(stop, stop + CONTEXT) if grammar.has_fence(before + text) else b""
            whole = before + text + after[: after.rfind(b"\n") + 1]
            cuts = self.cuts(context, context + len(whole))
            parsed = messages.parse(whole, self.style.grammar, context, cuts, above)
            first = before.count(b"\n")
            wanted = parsed[first : first + text.count(b"\n")]
            wanted[-1].end = stop
            yield from wanted
            is_near = wanted[-1].part >= context and stop - wanted[-1].part < _WINDOW
            context, above = (wanted[-1].part, None) if is_near else (stop, wanted[-1])

    def message_start(self, offset: int) -> int:
        """A place to parse from: a header at or before `offset` that no fence can be quoting.

        Failing that within reach, it is the start of the line.
        """
        at = self._header_before(offset)
        while at is not None and offset - at <= grammar.MAX_LINE:
            text = self.read(max(0, at - structure.MAX_QUOTE), at)
            if not grammar.has_fence(text):
                return at
            fence = at - len(text) + max(text.rfind(b"```"), text.rfind(b"~~~"))
            holder = self._header_before(fence)
            held = self.read(max(holder or 0, fence - CONTEXT), fence + 3)
            if not (held.count(b"\n```") + held.count(b" ```") + held.count(b"\n~~~")) % 2:
                return at
            at = holder if holder is not None or fence > grammar.MAX_LINE else 0
        return self.line_start(offset)

    def _header_before(self, offset: int) -> int | None:
        match = self.style.grammar.match
        for span in (4096, _WINDOW, grammar.MAX_LINE):
            start = max(0, offset - span)
            text = self.read(start, offset + 400)
            at = text.rfind(b"\n", 0, offset - start) + 1
            while at:
                if match(text[at : at + 400].partition(b"\n")[0]):
                    return start + at
                at = text.rfind(b"\n", 0, at - 1) + 1
            if not start:
                return 0 if match(text[:400].removeprefix(grammar.BOM)) else None
        return None

    def last_messages(self, count: int, end: int | None = None) -> list[messages.Message]:
        """Up to `count` messages before the line boundary `end`."""
        end = self.size if end is None else end
        if end == self.size and self.ends_in_newline():
            end = self.line_start(end)
        span = 1024 + 96 * count
        while True:
            start = self.message_start(max(0, end - span))
            found = messages.group(self.lines(start, end, start))
            last = found[max(0, len(found) - count) :]
            # A part that resumes a message further up belongs there.
            is_whole = all(each.lines[0].message >= start for each in last)
            if start == 0 or (len(found) > count and (is_whole or span > grammar.MAX_LINE)):
                return last
            span *= 4

    def _context_for(self, start: int) -> int:
        context = self.line_end(start - CONTEXT - 1) if start > CONTEXT else 0
        is_in_doubt = grammar.has_fence(self.read(max(0, context - structure.MAX_QUOTE), context))
        return self.message_start(context) if is_in_doubt else context


class LastingChatFile(ChatFile):
    """For a view that stays. Where an open file keeps an editor from saving, each read opens it.

    There a file that has been replaced reads as empty, like one that was cut short.
    """

    def __init__(self, path: str) -> None:
        super().__init__(path)
        if not disk.CAN_HOLD_FILES:
            self._close_file()

    def _read_now(self, start: int, end: int) -> bytes:
        if self.fd >= 0:
            return super()._read_now(start, end)
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            held.callback(os.close, fd := real_paths.open_file(self.path, os.O_RDONLY))
            if os.path.samestat(os.fstat(fd), self.stat):
                return disk.pread(fd, max(0, end - start), start)
        return b""


def _open(path: str, flags: int, wait: bool) -> int:
    # Editors and Syncthing leave a short gap between the old file and the new one.
    for _ in range(20):
        try:
            return real_paths.open_file(path, flags, wait=wait)
        except FileNotFoundError:
            time.sleep(0.005)
    from tailroom.files import git
    from tailroom.state import room_record

    is_put_away = room_record.exists(path) and os.path.isdir(os.path.dirname(path))
    remedy = (
        "git may have taken it away, and the next message or `touch` brings it back"
        if is_put_away and git.folder_of(path)
        else "check the path, or create it with `touch`"
    )
    raise TailroomError(f"{path} does not exist; {remedy}", "no_file")
