"""Running `tailroom llm` apart from the terminal."""

from tailroom.chat.interest import Interest
from tailroom.join.inbox.inbox import Inbox
from tailroom.platform import spawning
from tailroom.state import home, paths

DEFAULT_NAME = "gemma"
DEFAULT_URL = "http://localhost:1234"


def start(chat: str, name: str = DEFAULT_NAME, url: str = "", model: str = "") -> int:
    """Returns the pid of a process that answers for `name` until the room ends or denies it."""
    Inbox(chat, Interest(name)).begin()
    # A URL may hold a password, so it stays off the command line.
    given = {"TAILROOM_HOME": home.root(), "LM_STUDIO_URL": url, "GEMMA_MODEL": model}
    env = {key: value for key, value in given.items() if value}
    return spawning.spawn_module(
        "tailroom.join.agents.local_model", chat, name, log=paths.log(), env=env
    )
