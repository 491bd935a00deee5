"""The screen: it shows the room, passes what is typed to the commands, and shows their outcomes."""

import asyncio
from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual.app import App, ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from tailroom.chat.attachments import Attachment
from tailroom.chat.printable import printable
from tailroom.errors import TailroomError, explain
from tailroom.join.attachments.fetching import ChatFiles
from tailroom.join.tui import (
    commands,
    completion,
    files,
    outcomes,
    overview,
    palette,
    remarks,
    replies,
)
from tailroom.join.tui.composer import Composer
from tailroom.join.tui.outcomes import Outcome
from tailroom.join.tui.reading import Reading
from tailroom.join.tui.transcript import Transcript
from tailroom.join.tui.tray import Tray, coloured
from tailroom.platform import quoting, threads
from tailroom.platform.file_watch import Waiter
from tailroom.platform.tasks import wait_at_most
from tailroom.state import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.join.tui.panel import Panel

# A burst is drawn at most this often, in seconds, which leaves time for the keyboard.
_FRAME = 0.05
_OVERVIEW_EVERY = 1.0
_WIDE = 72
# Seconds between two saves of the position, and for which a room waits for it before it is drawn.
_POSITION_EVERY = 0.25
# Seconds before slow work is told of.
_SLOW = 0.2


class ChatApp(App[None]):
    CSS_PATH = "chat.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]  # noqa: RUF012

    def __init__(self, chat: str, name: str) -> None:
        super().__init__()
        self.register_theme(palette.THEME)
        self.theme = palette.THEME.name
        self.animation_level = "none"
        self._typed: asyncio.Queue[str] = asyncio.Queue()
        self._seat = commands.Seat(chat, name)
        self._room = overview.Overview(chat)
        self._transcript = Transcript(chat, name, self._clicked)
        self._reading = Reading(chat, name)
        self._waiting: dict[str, overview.Waiting] = {}
        # The offset of the mention last jumped to.
        self._mention = -1
        self._composer = Composer(
            self._complete, self._takes_key, self._offer, self._typed.put_nowait
        )
        self._tray = Tray()
        self._tray_text = Text()
        self._has_posted = asyncio.Event()
        self._panel: Panel | None = None
        # What the next thing sent responds to.
        self._awaiting: outcomes.Question | outcomes.StartReply | None = None
        self._notice = Text()

    def compose(self) -> ComposeResult:
        with Horizontal(id="top"):
            yield Static(id="title")
            yield Static(id="counts")
            yield Static(id="link")
        with Horizontal(id="middle"):
            yield self._transcript
            yield Static(id="sidebar")
        with Vertical(id="bottom"):
            yield Static(id="notice")
            yield Static(id="tray")
            yield self._composer
            yield Static(id="hint")

    async def on_mount(self) -> None:
        self._composer.focus()
        self._tell(self._notice)
        self.call_after_refresh(self._survey)
        self.on_text_area_changed()
        self.run_worker(self._watch())
        self.run_worker(self._run_typed())
        self.run_worker(self._count_other_rooms())
        self.run_worker(
            remarks.keep_receipts(self._transcript, lambda: self._seat, self._has_posted)
        )
        self.run_worker(remarks.keep_quotes(self._transcript, lambda: self._seat))
        self.set_interval(_POSITION_EVERY, self._show_tray)
        self.set_interval(_OVERVIEW_EVERY, self._survey)
        await self._begin_visit()

    def on_app_focus(self) -> None:
        self._transcript.refresh()

    async def _begin_visit(self) -> None:
        self._composer.placeholder = f"Message as {self._seat.name}"
        self._reading, self._mention = Reading(self._seat.chat, self._seat.name), -1
        is_placed = asyncio.Event()
        self.run_worker(
            self._keep_position(self._reading, is_placed), group="visit", exclusive=True
        )
        self.run_worker(self._reading.listen(), group="listening", exclusive=True)
        await wait_at_most(_POSITION_EVERY, is_placed)

    async def _fetch(self, file: Attachment) -> None:
        tray = self._tray

        def note(_: Attachment, arrived: int) -> None:
            tray.fetching[file] = files.progress(file, arrived)

        try:
            path = await threads.in_thread(partial(ChatFiles(self._seat.chat).fetch, file, note))
            self.copy_to_clipboard(path)
            tray.fetched = [
                coloured(f"📎 {file.name} is here, and its path is copied:\n{path}", palette.GOOD)
            ]
        except (TailroomError, OSError) as error:
            tray.fetched = [coloured(explain(error), palette.BAD)]
        del tray.fetching[file]
        self._transcript.redraw()

    def _offer(self, pasted: str) -> None:
        self._tray.pasted, self._tray.offered = pasted, files.dropped(pasted)

    def _take_offer(self) -> None:
        """Through the queue, so that an earlier message does not take the files along."""
        self._composer.text = self._composer.text.replace(self._tray.pasted, "", 1)
        self._composer.move_cursor(self._composer.document.end)
        self._typed.put_nowait(f"/attach {' '.join(map(quoting.quote, self._tray.offered))}")
        self._tray.offered = []

    def _show_tray(self) -> None:
        tray, shown = self._tray, self._transcript.remarks
        tray.questions = [need for need in self._reading.standing.needs if need.is_question]
        if shown.questions != (asked := {need.offset for need in tray.questions}):
            shown.questions = asked
            self._transcript.redraw()
        if tray.pasted not in self._composer.text:
            tray.offered = []
        if (text := tray.text(self._seat.attached, self.size.width - 4)) != self._tray_text:
            self._tray_text = text
            self._set("tray", text).display = bool(text)

    async def _keep_position(self, reading: Reading, is_placed: asyncio.Event) -> None:
        self._transcript.open_at_news(await reading.update())
        self._transcript.on_seen = reading.saw
        self._transcript.refresh()
        is_placed.set()
        while True:
            await asyncio.sleep(_POSITION_EVERY)
            here = overview.Waiting.of("", await reading.update())
            self._show_counts(self._waiting | {self._seat.chat: here})

    async def _count_other_rooms(self) -> None:
        while True:
            await asyncio.sleep(_OVERVIEW_EVERY)
            count = partial(overview.waiting, self._seat.chat, self._seat.name)
            waiting = await threads.in_thread(count)
            here = overview.Waiting.of("", self._reading.standing)
            self._show_counts(waiting | {self._seat.chat: here})

    def _show_counts(self, waiting: dict[str, overview.Waiting]) -> None:
        if waiting == self._waiting:
            return
        self._waiting, here = waiting, waiting[self._seat.chat]
        counts = here.counts(" unread" if self.size.width >= _WIDE else "")
        if elsewhere := sum(each.mentions for each in waiting.values()) - here.mentions:
            counts.append(f"  @{elsewhere:,} in /inbox", palette.WARNING)
        self._set("counts", counts)
        self._set("sidebar", self._room.sidebar(self._seat.name, waiting))
        self.on_text_area_changed()

    async def _next_mention(self) -> None:
        """With none left, the first unread message."""
        standing = await self._reading.update()
        self._transcript.catch_up()
        lines = [need.line for need in standing.needs]
        offset = next((at for at in lines if at > self._mention), None)
        offset = offset if offset is not None else lines[0] if lines else standing.first_unread
        if offset is None:
            self._tell(coloured("Nothing is unread here.", palette.MUTED))
        else:
            self._mention = offset
            self._transcript.point_at_offset(offset)

    async def _watch(self) -> None:
        while True:
            chat = self._seat.chat
            waiter = Waiter(chat)
            while self._seat.chat == chat:
                self._transcript.catch_up()
                await asyncio.sleep(_FRAME)
                await asyncio.to_thread(waiter.wait)
                await self._follow_move()
            waiter.close()

    async def _follow_move(self) -> None:
        if (moved := places.moved_to(self._seat.chat)) != self._seat.chat:
            self._seat.chat = moved
            self._transcript.follow_move(moved)
            await self._begin_visit()

    async def _survey(self) -> None:
        room = await asyncio.to_thread(overview.gather, self._seat.chat, self._seat.name)
        self._transcript.redraw()
        if room != self._room and room.chat == self._seat.chat:
            self._show_room(room)

    def _show_room(self, room: overview.Overview) -> None:
        self._room = room
        self._set("title", Text(printable(f"# {room.title}"), "bold"))
        self._set("link", Text(f"● {room.link}" if room.link else "", room.link_colour))
        self._set("sidebar", room.sidebar(self._seat.name, self._waiting))
        self._tell(self._notice)

    def _tell(self, notice: Text) -> None:
        self._notice = notice
        trouble = coloured(self._room.trouble, palette.BAD)
        shown = Text("\n").join(filter(None, [notice] if notice == trouble else [trouble, notice]))
        self._set("notice", shown).display = bool(shown)

    def _set(self, part: str, text: Text) -> Static:
        static = self.query_one(f"#{part}", Static)
        static.update(text)
        return static

    def on_text_area_changed(self) -> None:
        options = self._composer.completions
        hint = completion.hint(options, bool(self._reading.standing.needs))
        colour = palette.ACCENT if options else palette.MUTED
        self.query_one("#hint", Static).update(coloured(hint, colour), layout=False)

    def _complete(self, typed: str) -> list[str]:
        return completion.complete(typed, self._room)

    def on_option_list_option_selected(self) -> None:
        self._typed.put_nowait("")

    def _clicked(self, target: str | Attachment) -> None:
        if isinstance(target, str):
            self._typed.put_nowait(
                f"/{'open' if target.startswith('sub:') else 'preview'} {target}"
            )
        else:
            self._start_fetching(target)

    def _start_fetching(self, file: Attachment) -> None:
        if file not in self._tray.fetching:
            self._tray.fetching[file] = files.progress(file, 0)
            self.run_worker(self._fetch(file))

    def _takes_key(self, key: str) -> bool:
        transcript, is_empty = self._transcript, not self._composer.text
        page = max(1, transcript.size.height - 2)
        actions: dict[str, Callable[[], object]] = {
            "pageup": partial(transcript.move, -page),
            "pagedown": partial(transcript.move, page),
            "ctrl+home": transcript.go_to_start,
            "ctrl+end": transcript.follow,
            "escape": self._escape,
            "ctrl+n": partial(self._typed.put_nowait, "/next"),
            "ctrl+c": self._leave if is_empty else self._composer.clear,
        }
        if is_empty:
            actions |= {
                "up": partial(transcript.move, -1),
                "down": partial(transcript.move, 1),
                "home": actions["ctrl+home"],
                "end": transcript.follow,
                "ctrl+d": self._leave,
            }
        if self._tray.offered and self._tray.pasted in self._composer.text:
            actions["tab"] = self._take_offer
        if self._panel and self._panel.takes_key(key):
            return True
        if key in actions:
            actions[key]()
        return key in actions

    def _leave(self) -> None:
        """After whatever is still on its way to the file."""
        self._typed.put_nowait("/quit")

    def _escape(self) -> None:
        if self._panel or self._notice or self._tray.fetched or self._tray.offered:
            self._tray.offered = []
            self._dismiss()
        elif self._seat.attached:
            self._seat.attached = {}
        else:
            self._transcript.follow()

    def _dismiss(self) -> None:
        if self._panel:
            self._panel.remove()
        self._panel = self._awaiting = None
        self._tray.fetched = []
        self._tell(Text())

    async def _run_typed(self) -> None:
        """One at a time, so that messages keep their order and their room."""
        while True:
            typed = await self._typed.get()
            busy = "Sending…" if commands.is_message(typed) else "Working…"
            slow = asyncio.get_running_loop().call_later(_SLOW, setattr, self._tray, "busy", busy)
            try:
                await self._apply(await self._outcome_of(typed))
            except (TailroomError, OSError) as error:
                self._tell(coloured(explain(error), palette.BAD))
            slow.cancel()
            self._tray.busy = ""
            self._show_tray()
            self._transcript.catch_up()
            self._has_posted.set()
            await self._survey()

    async def _outcome_of(self, typed: str) -> Outcome:
        picked, awaiting = self._panel.picked if self._panel else None, self._awaiting
        answering = awaiting if isinstance(awaiting, outcomes.StartReply) else None
        is_picking = self._panel or isinstance(awaiting, outcomes.Question)
        if not typed.strip() and (is_picking or not self._seat.attached):
            self._dismiss()
            return picked or answering
        self._dismiss()
        if answering and typed.startswith("/attach "):
            await self._apply(answering)
        if isinstance(awaiting, outcomes.Question) and not commands.is_command(typed):
            if typed.strip().lower() in ("y", "yes"):
                return await asyncio.to_thread(awaiting.if_yes)
            if typed.strip().lower() not in ("n", "no"):
                self._composer.restore(typed)
            return outcomes.Notice("The room goes on.")
        is_message = commands.is_message(typed)
        if is_message:
            self._transcript.follow()
        try:
            return await asyncio.to_thread(commands.run, self._seat, typed, answering)
        except (TailroomError, OSError):
            if is_message:
                self._composer.restore(typed)
            raise

    async def _apply(self, outcome: Outcome) -> None:
        match outcome:
            case outcomes.Note() | outcomes.Choice():
                from tailroom.join.tui.panel import Panel

                self._panel = Panel(outcome)
                self.mount(self._panel, before="#bottom")
                if isinstance(outcome, outcomes.Note) and outcome.copied:
                    self.copy_to_clipboard(outcome.copied)
            case outcomes.Notice():
                self._tell(coloured(outcome.text, palette.WARNING))
            case outcomes.Question():
                self._awaiting = outcome
                self._tell(coloured(f"{outcome.text} Answer y or n.", f"bold {palette.WARNING}"))
            case outcomes.StartReply(message):
                self._awaiting = outcome
                about = f"↩ Replying to {message.author}: {replies.excerpt(message)} · Esc cancels"
                self._tell(coloured(about, palette.ACCENT))
            case outcomes.Fetch(file):
                self._start_fetching(file)
            case outcomes.Jump(message):
                self._transcript.point_at(message.lines[0])
            case outcomes.Switch():
                await self._switch(outcome)
                self._tell(coloured("; ".join(outcome.warnings), palette.WARNING))
            case outcomes.NextMention():
                await self._next_mention()
            case outcomes.Quit():
                if self._transcript.on_seen:
                    await self._reading.update()
                self.exit()

    async def _switch(self, to: outcomes.Switch) -> None:
        name, left = to.name or self._seat.name, self._reading
        self._transcript.show_room(to.chat, name)
        self._seat = commands.Seat(to.chat, name)
        if to.offset is not None:
            self._transcript.point_at_offset(to.offset)
        self.run_worker(left.update())
        await self._begin_visit()
