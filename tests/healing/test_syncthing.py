"""A chat in a folder that two real Syncthing instances keep in step."""

import time
from collections import Counter

import pytest

from tests.support import peers
from tests.support.homes import append, arrives, content, said, until


@pytest.fixture
def synced(machines, tmp_path):
    a, b = machines("a"), machines("b")
    file_a, file_b = a.folder / "sync" / "chat.md", b.folder / "sync" / "chat.md"
    with peers.syncthing(tmp_path, file_a.parent, file_b.parent, delay=0.2):
        append(file_a, "[09:00 ann] start\n")
        arrives(file_b, "start")
        yield a, b, file_a, file_b


def heal(home, file):
    home.popen("bridge", file)
    until(lambda: any(room["pending"] == 0 for room in home.json("status")["rooms"]), "the bridge")


def post(file, text):
    """Appends, but never makes the file in the gap where Syncthing has removed it."""
    while True:
        try:
            with open(file, "r+b") as _, open(file, "ab", buffering=0) as chat:
                chat.write(text.encode())
                return
        except FileNotFoundError:
            time.sleep(0.001)


# What a bridge puts above text that would otherwise read as part of another's message.
MARKERS = ("⟨continued⟩", "⟨unsigned⟩")


def come_to_rest(expected, *files):
    """Each line once in each file, no conflict copy left, and no further change."""

    def snapshot():
        return [
            (
                Counter(line for line in said(file) if not line.endswith(MARKERS)),
                file.stat().st_mtime_ns,
                sorted(file.parent.glob("*conflict*.md")),
            )
            for file in files
            if file.exists()
        ]

    def at_rest():
        before = snapshot()
        if len(before) < len(files) or any(
            lines != Counter(expected) or copies for lines, _, copies in before
        ):
            return False
        time.sleep(3)
        return snapshot() == before

    until(
        at_rest,
        lambda: [
            (Counter(expected) - lines, lines - Counter(expected), copies)
            for lines, _, copies in snapshot()
        ],
        100,
    )


def converse(file_a, file_b, count, pause):
    written = ["[09:00 ann] start"]
    for n in range(count):
        for file, name in ((file_a, "ann"), (file_b, "bob")):
            written.append(f"[10:00 {name}] line {n}")
            post(file, written[-1] + "\n")
        time.sleep(pause)
    return written


def test_both_sides_append_under_syncthing_alone(synced):
    a, b, file_a, file_b = synced
    assert "tailroom bridge" in a.run("doctor", file_a, check=False).stdout
    heal(a, file_a), heal(b, file_b)
    come_to_rest(converse(file_a, file_b, 60, 1), file_a, file_b)


def test_a_message_in_two_conflict_copies_is_recovered_once(synced):
    a, b, file_a, file_b = synced
    missing = "[09:30 cy] lost\n```\ncode\n```\n"
    for name in (
        "chat.sync-conflict-20261231-101010-ABCDEFG.md",
        "chat (Cy's conflicted copy 2026-12-31).md",
    ):
        (file_a.parent / name).write_text("[09:00 ann] start\n" + missing)
        arrives(file_b.parent / name, "lost")
    heal(a, file_a), heal(b, file_b)
    come_to_rest(["[09:00 ann] start", *missing.splitlines()], file_a, file_b)


def test_syncthing_and_the_relay_mirror_one_file(synced):
    a, b, file_a, file_b = synced
    a.host("sync/chat.md")
    b.join(a.invite("chat", "bob"), "--file", file_b, "--merge")
    written = converse(file_a, file_b, 30, 0.25)
    post(file_a, "bare text\n")
    come_to_rest([*written, "bare text"], file_a, file_b)


def test_a_line_through_a_descriptor_opened_before_syncthings_swap_is_kept(synced):
    a, _, file_a, file_b = synced
    heal(a, file_a)
    with open(file_a, "ab", buffering=0) as early:
        append(file_b, "[10:00 bob] causes a swap\n")
        arrives(file_a, "causes a swap")
        early.write(b"[10:01 ann] to the old file\n")
    come_to_rest(
        ["[09:00 ann] start", "[10:00 bob] causes a swap", "[10:01 ann] to the old file"],
        file_a,
        file_b,
    )


def test_a_conflict_copy_stays_while_its_lines_are_not_in_the_file(local):
    file, copy = (
        local.folder / "chat.md",
        local.folder / "chat.sync-conflict-20261231-101010-ABCDEFG.md",
    )
    file.write_text("[09:00 ann] start\n")
    copy.write_text("[09:00 ann] start\n[09:01 bob] only here")
    secret, link = (
        local.folder / "secret",
        local.folder / "chat.sync-conflict-20261231-101011-ABCDEFG.md",
    )
    secret.write_text("not for the room\n")
    link.symlink_to(secret)
    heal(local, file)
    until(lambda: not copy.exists(), "the copy to go")
    assert content(file) == b"[09:00 ann] start\n[09:01 bob] only here\n"
