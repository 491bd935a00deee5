"""Lets the suite run on Windows. Tests of what it lacks are marked `posix`, and left out there."""

import sys
from pathlib import Path

import pytest

# By what they need, the starts of their names below tests/.
NEEDS = {
    "a POSIX shell, or a script as a program": [
        "agents/test_idle.py::test_codex_is_queued",
        "agents/test_moderated.py::test_the_headers_own_command",
        "agents/test_presence.py::test_notifications_are_opt_in",
        "agents/test_tools.py::test_a_failure_of_ours",
        "deploy/test_completion.py",
        "healing/test_doctor.py::test_each_remedy",
        "healing/test_doctor.py::test_a_file_saved_as_utf_16",
        "messages/test_views.py::test_lines_appended_in_utf_16",
        "messages/test_views.py::test_a_file_that_an_append_would_garble",
        "mirroring/test_invites.py::test_join_prints_commands_that_run",
        "web/test_commands.py::test_web_opens_the_browser",
    ],
    "a virtual environment's bin/": ["core/test_packaging.py::test_this_python"],
    "links": [
        "agents/test_setup.py::test_a_link_stays_a_link",
        "attachments/test_local.py::test_hooks_and_mcp",
    ],
    "modes": [
        "attachments/test_between_machines.py::test_a_wake_has_small_files",
        "healing/test_moving.py::test_a_private_chat",
        "mirroring/test_commands.py::test_the_printed_invite",
        "relay/test_admin.py::test_a_restored_relay",
        "waiting/test_command.py::test_the_home_is_made",
    ],
    "signals": [
        "handover/test_receipts.py::test_a_remote_listener_comes",
        "handover/test_receipts.py::test_a_token_listens",
        "handover/test_receipts.py::test_a_message_that_has_not_left",
        "mirroring/test_lines.py::test_a_stalled_reader",
        "relay/test_audit.py::test_the_story_of_a_room",
        "relay/test_standalone.py::test_a_trusted_certificate",
        "sandboxes/test_inside.py::test_an_orphaned_corrwait",
        "terminal/test_handing_over.py::test_keys_are_taken",
        "terminal/test_new.py::test_inviting_gemma",
    ],
    "a FIFO, a pseudo-terminal or a Unix socket": [
        "attachments/test_local.py::test_what_is_no_file",
        "mirroring/test_commands.py::test_a_long_first_sync",
        "relay/test_standalone.py::test_a_foreground_bridge_on_a_unix_socket",
        "routes/test_direct.py::test_a_relay_on_a_unix_socket",
        "terminal/test_wikilinks.py",
    ],
}
POSIX = tuple(f"tests/{name}" for names in NEEDS.values() for name in names)


def pytest_configure():
    """The tests mean the very bytes that they spell, not CRLF and a code page."""
    write, read = Path.write_text, Path.read_text

    def write_text(path, text, encoding="utf-8", errors=None, newline="\n"):
        return write(path, text, encoding, errors, newline)

    def read_text(path, encoding="utf-8", errors=None):
        return read(path, encoding, errors)

    if sys.platform == "win32":
        Path.write_text, Path.read_text = write_text, read_text


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # The first release is for POSIX alone.
        if item.nodeid.startswith(POSIX) or "released" in item.fixturenames:
            item.add_marker("posix")
