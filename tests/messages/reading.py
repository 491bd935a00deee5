"""A local chat, read within the test's own process, with a clock that the test moves."""

import os
import time

from tailroom.chat.interest import Interest
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.inbox import Inbox
from tests.support.homes import append, replace


class Log:
    def __init__(self, folder, text=""):
        self.path = str(folder / "chat.md")
        self._now = time.time() - 3600
        self.add(text)

    def add(self, text, after=0.0):
        append(self.path, text)
        self._now += after
        os.utime(self.path, (self._now, self._now))

    def save(self, text):
        replace(self.path, text)
        self.add("", after=60)

    def look(self, name="bob", on_mention=False, budget=22_000):
        """The batch that would wake the name, or None."""
        given = []

        def deliver(batch):
            given.extend([batch] if batch.wakes or batch.ended else [])
            return bool(given)

        Inbox(self.path, Interest(name, on_mention), budget).take(deliver)
        return given[0] if given else None

    def news(self, *args, **options):
        batch = self.look(*args, **options)
        return batch and batch.content

    def messages(self):
        with ChatFile(self.path) as file:
            return [(each.author, each.text) for each in file.last_messages(1000)]
