"""One name's unread lines in one chat. corrwait, the hooks and MCP all read through this."""

from __future__ import annotations

import time
from itertools import chain, islice

from tailroom.chat import messages, passages
from tailroom.chat.interest import Interest
from tailroom.chat.messages import Line, Message
from tailroom.files import chatfile
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.backlog import Backlog
from tailroom.join.inbox.batch import Batch, EndWatch, Packer
from tailroom.join.inbox.cursor import MAX_ASKED, Cursor, make_mark, mark_holds
from tailroom.state import reconcile_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tailroom.join.inbox.early import Early

_WORTH_SKIPPING = 16 << 10


class Inbox:
    """`overhead` is what each message takes of the budget, besides its lines."""

    # None while nothing has been given early, as is usual.
    _early: Early | None

    def __init__(
        self, chat: str, interest: Interest, budget: int = passages.BUDGET, overhead: int = 0
    ) -> None:
        self.chat = chat
        self.interest = interest
        self._budget, self._overhead = budget, overhead
        self._cursor = Cursor(chat, interest.name)
        self._unfinished = (-1, 0.0)
        self._heals = 0

    def follow(self, chat: str) -> None:
        """The chat has moved there, with its cursors."""
        self.chat, self._cursor = chat, Cursor(chat, self.interest.name)

    def take(
        self,
        deliver: Callable[[Batch], bool],
        may_end: Callable[[str | None], bool] = lambda _: True,
        peek: bool = False,
    ) -> bool:
        """Shows `deliver` the next batch, and returns what it does.

        The cursor moves past the batch only after `deliver` has returned true, so a reader that
        fails while it passes the batch on gets it again. If more is unread than one batch holds,
        urgent mentions come first, in a batch of their own.
        """
        with self._cursor.lock(), ChatFile(self.chat) as file:
            backlog = self._backlog(file, peek)
            if backlog.only_grew or not self._has_fetched_unread():
                return self._offer(backlog, deliver, may_end, peek)
        with self._cursor.lock(), ChatFile(self.chat) as file:
            return self._offer(self._backlog(file, peek), deliver, may_end, peek)

    def _offer(
        self,
        backlog: Backlog,
        deliver: Callable[[Batch], bool],
        may_end: Callable[[str | None], bool],
        peek: bool,
    ) -> bool:
        batch = self._look(backlog, may_end, peek)
        delivered = deliver(batch)
        only_own = not batch.next and not batch.ended and not batch.wakes and not batch.content
        if not peek and (delivered or (only_own and backlog.worth_passing)):
            self._advance(backlog, batch)
        elif not peek and not backlog.only_grew and backlog.worth_passing and batch.covered:
            self._rebase(backlog, next(backlog.lines()))
        return delivered

    def _has_fetched_unread(self) -> bool:
        if not (self._cursor.exists and reconcile_note.put_away(self.chat)):
            return False
        from tailroom.join.inbox import put_away

        return put_away.ask_for_unread(self.chat, self._cursor.seen, self.interest)

    def take_early(
        self,
        matches: Callable[[Message], bool],
        deliver: Callable[[Batch], bool],
        most: int | None = None,
        needle: bytes = b"",
    ) -> bool:
        """Like `take`, for the first unread messages of others that match. The rest stays unread.

        `deliver` is not called if none does. Naming a `needle` that each holds spares parsing.
        """
        with self._cursor.lock(), ChatFile(self.chat) as file:
            backlog = self._backlog(file, peek=False)
            batch = self._pick(backlog, matches, needle, most)
            if delivered := bool(batch.shown) and deliver(batch):
                self._advance(backlog, batch)
            return delivered

    def confirm(self, peeked: Batch, may_end: Callable[[str | None], bool]) -> None:
        """Moves the cursor past a batch that was peeked at, unless it no longer stands so."""
        with self._cursor.lock(), ChatFile(self.chat) as file:
            backlog = self._backlog(file, peek=False, until=peeked.end)
            batch = self._look(backlog, may_end, peek=False)
            if batch.content == peeked.content:
                self._advance(backlog, batch)

    def skip(self) -> None:
        """Moves the cursor to the end."""
        with self._cursor.lock(), ChatFile(self.chat) as file:
            self._advance(self._backlog(file, peek=False), Batch(), is_given=False)

    def expect_answer(self, question: str) -> None:
        """The answer to the question with that key is to wake the reader, as a mention does."""
        with (cursor := self._cursor).lock():
            cursor.reload()
            if cursor.exists:
                cursor.asked, cursor.quiet = [*cursor.asked, question][-MAX_ASKED:], None
                cursor.save()

    def will_return(self) -> bool:
        """A bridge leaves a chat missing while git has put it away, unless it had unread news."""
        from tailroom.join.inbox import put_away

        if is_missing := put_away.is_missing(self.chat):
            with self._cursor.lock():
                self._cursor.reload()
                self._has_fetched_unread()
        return is_missing

    def begin(self) -> None:
        """Saves a cursor if there is none. Without one, a post would hide older lines."""
        if not self._cursor.exists:
            with self._cursor.lock(), ChatFile(self.chat) as file:
                self._backlog(file, peek=False)

    def _backlog(self, file: ChatFile, peek: bool, until: int | None = None) -> Backlog:
        backlog = self._unpassed(file, peek, until)
        self._early = self._given_early(backlog) if self._cursor.early else None
        self.interest.answers, self.interest.put_in = set(), backlog.put_in
        if self._cursor.asked and self.interest.on_mention:
            from tailroom.join.inbox import late_answers

            self.interest.answers = late_answers.lines_of(self._cursor, backlog)
        return backlog

    def _given_early(self, backlog: Backlog) -> Early:
        from tailroom.join.inbox.early import Early

        return Early(self._cursor.early, backlog)

    def _unpassed(self, file: ChatFile, peek: bool, until: int | None) -> Backlog:
        cursor, calls = self._cursor, self.interest.is_called_in
        cursor.reload()
        file.observe()
        end = self._complete_end(file) if until is None else min(until, file.size)
        self._heals, known = reconcile_note.load(self.chat)
        if cursor.exact_count:
            cursor.convert(file, calls)
        if not cursor.exists:
            from array import array

            from tailroom.join.inbox import first_position, joined, seen

            name = self.interest.name
            passed, cursor.earlier = first_position.passed(
                file, name, self._budget, end, joined.offset(file, name)
            )
            cursor.move(file, None if passed.start else make_mark(file, passed.stop, passed.stop))
            cursor.heals, cursor.history_end = self._heals, end
            cursor.note_skipped(file, [passed])
            rows = seen.between(file, passed.start, passed.stop, calls)
            if peek:
                return Backlog(file, end, cursor.mark, lambda: sum(rows, array("Q")), None, calls)
            cursor.add_seen(rows)
            cursor.save()
        news = known if self._heals != cursor.heals else None
        mark = None if cursor.finds_edit(file) else cursor.mark
        return Backlog(file, end, mark, cursor.seen, news, calls)

    def _complete_end(self, file: ChatFile) -> int:
        """Where the finished lines end."""
        if file.ends_in_newline() or file.is_still():
            return file.finished_end()
        # The file's own time may come from another machine's clock.
        if self._unfinished[0] != file.size:
            self._unfinished = (file.size, time.monotonic())
        waited = time.monotonic() - self._unfinished[1]
        return file.size if waited >= chatfile.UNFINISHED else file.line_start(file.size)

    def _look(self, backlog: Backlog, may_end: Callable[[str | None], bool], peek: bool) -> Batch:
        cursor, interest = self._cursor, self.interest
        lines = interest.weighed(backlog.lines(), backlog.file.style.grammar)
        found, batch = passages.by_writer(lines), Batch()
        unused = self._pack(batch, found, backlog)
        batch.earlier = cursor.earlier

        def counts(line: Line) -> bool:
            return may_end(interest.name if line.start in batch.maybe_own else line.author)

        # To a newcomer, an ending that the room has since gone on from is only history.
        end_watch = EndWatch(interest.end_word, counts, cursor.history_end)
        for line in batch.covered:
            end_watch.feed(line)
        if left := batch.next:
            # An end word in a batch that is not the last is kept for the last.
            batch.end_owed = end_watch.ended or cursor.end_owed
            if not (batch.wakes or batch.end_owed):
                rest = chain(unused, chain.from_iterable(found))
                batch.later = self._first_waking(backlog, rest, end_watch, peek)
            batch.wakes = batch.wakes or batch.end_owed or bool(batch.later) or end_watch.ended
            batch.count_more = lambda: self._count_from(backlog, left.start)
            if batch.wakes and (urgent := self._pick(backlog, interest.is_urged_by, b"@@@")).shown:
                urgent.next = left
                return urgent
        else:
            # A room stays ended for this reader until someone speaks again.
            still_ended = cursor.ended and all(line.inert for line in batch.covered)
            batch.ended = end_watch.ended or cursor.end_owed or still_ended
        return batch

    def _pick(
        self,
        backlog: Backlog,
        matches: Callable[[Message], bool],
        needle: bytes,
        most: int | None = None,
    ) -> Batch:
        interest, batch = self.interest, Batch()

        def is_wanted(lines: list[Line]) -> bool:
            news = [ln for ln in lines if not ln.inert and self._is_news(ln)]
            return bool(news) and matches(messages.Message(*lines[lines.index(news[0]) :]))

        lines = backlog.lines_near(needle) if needle else backlog.lines()
        found = passages.by_message(interest.weighed(lines, backlog.file.style.grammar))
        batch.is_early = True
        self._pack(batch, islice(filter(is_wanted, found), most), backlog)
        given = len(batch.covered)
        batch.count_more = lambda: self._count_from(backlog, 0) - given
        return batch

    def _pack(self, batch: Batch, found: Iterator[list[Line]], backlog: Backlog) -> list[Line]:
        packer = Packer(batch, self.interest, self._budget, self._overhead, batch.is_early)
        unused = packer.fill(found, self.chat, self._is_news)
        if batch.shown and not backlog.file.are_cuts_guessed:
            batch.drop_replaced()
        batch.wakes, batch.end, batch.reader = bool(batch.waking), backlog.end, self.interest.name
        batch.drop_idle_markers()
        return unused

    def _is_news(self, line: Line) -> bool:
        return not self.interest.is_own(line) and not (self._early and self._early.covers(line))

    def _count_from(self, backlog: Backlog, offset: int) -> int:
        return backlog.count_from(offset) - (self._early.count_from(offset) if self._early else 0)

    def _first_waking(
        self, backlog: Backlog, rest: Iterator[Line], end_watch: EndWatch, peek: bool
    ) -> Line | None:
        cursor, file, quiet = self._cursor, backlog.file, self._cursor.quiet
        word, known = self.interest.end_word, 0
        usable = backlog.only_grew and self.interest.on_mention
        if usable and quiet and quiet["end_word"] == word and mark_holds(file, quiet):
            known = quiet["offset"]
            rest = self.interest.weighed(backlog.lines_from(quiet), file.style.grammar)
        line = None
        for line in rest:
            end_watch.feed(line)
            if self.interest.wakes(line) and self._is_news(line):
                return line
        is_quiet = usable and not end_watch.ended and not peek
        if line and is_quiet and backlog.end - known > _WORTH_SKIPPING:
            mark = make_mark(file, line.start if line.opens else line.end, line.message)
            cursor.quiet = {**mark, "end_word": word}
            cursor.save()
        return None

    def _rebase(self, backlog: Backlog, first_unread: Line) -> None:
        """Finds the cursor's place in a replaced file, so that the next look need not match it."""
        cursor = self._cursor
        mark = backlog.mark_at(first_unread.start, first_unread)
        if mark and first_unread.start >= backlog.restored_to:
            cursor.follow_rewrite(backlog.file, backlog.passed())
            cursor.add_seen(backlog.rows_until(first_unread.start), afresh=True)
            cursor.move(backlog.file, mark)
            cursor.heals, cursor.quiet = self._heals, None
            cursor.save()

    def _advance(self, backlog: Backlog, batch: Batch, is_given: bool = True) -> None:
        cursor = self._cursor
        if batch.is_early:
            early = self._early or self._given_early(backlog)
            early.add(line for line in batch.covered if self._is_news(line))
            cursor.early = early.marks
            cursor.save()
            return
        stop = batch.next.start if batch.next else backlog.end
        if not backlog.only_grew:
            cursor.follow_rewrite(backlog.file, backlog.passed())
        if not is_given:
            cursor.note_skipped(backlog.file, [range(backlog.passed()[0].stop, stop)])
        cursor.add_seen(backlog.rows_until(stop), afresh=not backlog.only_grew)
        mark = backlog.mark_at(stop, batch.next or next(reversed(batch.covered), None))
        cursor.move(backlog.file, mark, backlog.only_grew)
        if stop >= backlog.restored_to:
            cursor.heals = self._heals
        cursor.end_owed = batch.end_owed
        cursor.history_end = cursor.history_end if batch.next else 0
        cursor.ended, cursor.earlier, cursor.quiet = batch.ended, 0, None
        cursor.early = self._early.after(stop) if self._early else []
        cursor.save()
