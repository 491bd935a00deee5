"""Desktop notifications."""

import html
import shutil
import sys

from tailroom.chat.printable import printable
from tailroom.errors import TailroomError

_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


def command(title: str, body: str) -> list[str]:
    """What shows a notification. The text is only ever an argument, never code or markup."""
    title, body = printable(title), printable(body[:300])
    if sys.platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, "--", title, body]
    if sys.platform == "win32":
        raise TailroomError(
            "there are no desktop notifications on Windows; use --url", "no_notifier"
        )
    program = shutil.which("notify-send")
    if not program:
        raise TailroomError("notify-send is not installed; it comes with libnotify", "no_notifier")
    # notify-send expands backslash escapes in the body, and the desktop reads markup in it.
    plain = html.escape(body, quote=False).replace("\\", "\\\\")
    return [program, "--app-name=tailroom", "--", title, plain]
