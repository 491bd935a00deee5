"""Keeps the end marker beside a file and the room on the relay in agreement."""

from tailroom.files import access_list, identity
from tailroom.state import room_record
from tailroom.state.room_record import Record


class EndSync:
    """The end marker crosses only after the lines that were written before it."""

    def __init__(self, record: Record) -> None:
        self._chat = record.file
        self._is_host = bool(record.host_token)
        # Whether the room had ended, when the end marker and the relay last agreed.
        self._agreed = record.options.ended
        self.on_relay: bool | None = None
        self.is_due = False
        # The marker has been seen and told of, and the relay has yet to say that the room ended.
        self._has_told = False

    def lose_relay(self) -> None:
        self.on_relay, self._has_told = None, False

    def agrees(self, here: bool) -> bool:
        """Whether `settle` would have nothing to do, given whether the marker is there."""
        return self.on_relay == self._agreed and (here == self._agreed or not self._is_host)

    def settle(self, seen: bool, there: bool | None) -> bool | None:
        """Makes or removes the marker as the relay says.

        Returns what the relay should be told, if anything. That is only what was `seen` when
        the last lines had been sent.
        """
        here = access_list.has_ended(self._chat)
        if there is None or identity.problem(self._chat):
            return None
        # Then a missing marker was removed meanwhile, and must not be made again.
        if there and self._has_told:
            self._agree(True)
        if self._is_host and here != there and (here or self._agreed):
            self._has_told = here and seen
            return here if here == seen else None
        if there != self._agreed:
            if there:
                access_list.mark_ended(self._chat)
            else:
                access_list.unmark_ended(self._chat)
            self._agree(there)
        return None

    def _agree(self, ended: bool) -> None:
        room_record.update(self._chat, lambda record: record.options.update({"ended": ended}))
        self._agreed, self._has_told = ended, False
