import pytest

from tests.support.homes import append


class Chat:
    """A local file with no relay, and bob reading it."""

    def __init__(self, home):
        self.home = home
        self.path = home.folder / "chat.md"
        self.path.touch()

    def add(self, text):
        append(self.path, text)

    def look(self, *args, name="bob"):
        return self.home.corrwait(self.path, "--as", name, "--timeout", 0, *args)

    def wait(self, *args):
        return self.home.start_waiting(self.path, "bob", *args)

    def drain(self, *args):
        batches = []
        while (batch := self.look(*args))["reason"] == "WAKE":
            batches.append(batch)
        return batches


@pytest.fixture
def chat(local):
    return Chat(local)
