"""The cursor is what was delivered: nothing is skipped, and nothing replayed."""

import json
import os
import re
import threading
import time

import pytest

from tests.support.homes import replace


def test_a_steady_stream_is_delivered_once(chat):
    chat.look()
    lines = [f"[10:00 ann] line {n}" for n in range(1000)]

    def write():
        for line in lines:
            chat.add(line + "\n")
            time.sleep(0.02)

    writer = threading.Thread(target=write)
    writer.start()
    got = []
    while lines[-1] not in got:
        got += chat.home.corrwait(chat.path, "--as", "bob", "--timeout", 60)["newContent"].split(
            "\n"
        )
    writer.join()
    assert got == lines


def test_output_that_nobody_reads_leaves_the_cursor(chat):
    chat.look()
    result = chat.wait()
    result.process.stdout.close()
    chat.add("[10:00 ann] important\n")
    assert result.process.wait() == 4
    assert chat.look()["newContent"] == "[10:00 ann] important"


def test_many_mentions_come_as_a_bounded_batch_and_a_count(chat):
    chat.look()
    chat.add("".join(f"[10:00 ann] @bob {n} " + '"é' * 60 + "\n" for n in range(200)))
    printed = chat.home.run(
        chat.path, "--as", "bob", "--on-mention", "--raw", program="corrwait"
    ).stdout
    first = json.loads(printed)
    assert len(printed) < 24_000
    assert len(first["wakeLines"]) + first["more"] == 200
    assert len(first["wakeLines"]) > 20


@pytest.mark.parametrize(
    ("flag", "reason", "written"),
    [("--write", "WROTE", "bob] 7\n"), ("--ack", "ACKED", "bob] ✓ ack 7\n")],
)
def test_posting_does_not_hide_an_unseen_message(chat, flag, reason, written):
    chat.add("[10:00 ann] unseen\n")
    assert chat.look(flag, "7") == {"reason": reason, "agent": "bob", "code": 0}
    assert chat.path.read_text("utf-8").endswith(written)
    assert chat.look()["newContent"] == "[10:00 ann] unseen"


@pytest.mark.parametrize("size", [5, 20_000])
@pytest.mark.parametrize("place", ["first", "middle", "last", "shorter"])
def test_a_replaced_file_gives_its_new_line_and_not_its_history(chat, size, place):
    lines = [f"[10:00 ann] old {n}\n" for n in range(size)]
    chat.add("".join(lines))
    chat.look("--skip")
    lines[{"first": 0, "middle": 2}.get(place, -1)] = "[10:05 ann] new x\n"
    replace(chat.path, "".join(lines[3:] if place == "shorter" else lines).replace("\n", "\r\n", 2))
    assert [each["newContent"] for each in chat.drain()] == ["[10:05 ann] new x"]


def test_a_save_in_place_replays_nothing_to_a_waiting_reader(chat):
    history = "[10:00 ann] one\n[10:01 ann] two\n"
    chat.add(history)
    chat.look()
    chat.path.write_text("")
    assert chat.look()["reason"] == "TIMEOUT"
    result = chat.wait()
    chat.add(history + "[10:02 ann] three\n")
    assert result()["newContent"] == "[10:02 ann] three"


def test_lines_skipped_in_a_replaced_file_still_come_with_the_next_mention(chat):
    chat.add("[10:00 ann] one\n[10:01 ann] two\n")
    chat.look()
    replace(chat.path, "[10:01 ann] two\n[10:02 ann] context\n")
    assert chat.look("--on-mention")["reason"] == "TIMEOUT"
    chat.add("[10:03 ann] @bob\n")
    assert chat.look("--on-mention")["newContent"] == "[10:02 ann] context\n[10:03 ann] @bob"


def test_a_new_twin_of_a_line_that_was_tidied_away_is_delivered(chat):
    chat.add("[C] ack\n[A] one\n[A] two\n")
    chat.look()
    replace(chat.path, "[A] one\n[A] two\n[C] ack\n")
    assert chat.look()["newContent"] == "[C] ack"


@pytest.mark.parametrize("kept", [["one", "two"], ["two"]])
def test_a_post_put_in_above_its_twin_comes_whole_and_alone(chat, kept):
    def posts(bodies):
        return "".join(f"## @ann · 09:38 PM\n\n{body}\n\n" for body in bodies)

    chat.add(posts(["one", "two"]))
    chat.look()
    replace(chat.path, posts(["new", *kept]))
    assert chat.look()["newContent"] == posts(["new"]).strip()


def test_a_new_reader_gets_the_newest_batch_and_a_count_of_the_rest(chat):
    chat.add("".join(f"[10:00 ann] line {n}\n" for n in range(5000)))
    first = chat.look()
    assert first["newContent"].endswith("line 4999")
    assert first["earlier"] + len(first["newContent"].split("\n")) == 5000
    assert "more" not in first


def test_peek_catchup_and_skip(chat):
    chat.add("[10:00 ann] one\n")
    assert chat.look("--peek")["newContent"] == "[10:00 ann] one"
    caught = chat.look("--catchup", "--lines")
    assert (caught["reason"], caught["woke"], caught["wakeLines"]) == (
        "CATCHUP",
        True,
        ["[10:00 ann] one"],
    )
    assert "newContent" not in caught
    chat.add("[10:01 ann] two\n")
    assert chat.look("--skip")["code"] == 0
    empty = chat.home.corrwait(chat.path, "--as", "bob", "--catchup")
    assert (empty["reason"], empty["woke"], empty["code"]) == ("CATCHUP", False, 0)


def test_a_damaged_cursor_delivers_again_rather_than_skip(chat):
    chat.add("[10:00 ann] one\n")
    chat.look()
    [stored] = chat.home.home.glob("files/*/readers/bob.json")
    stored.write_bytes(os.urandom(50))
    assert chat.look()["newContent"] == "[10:00 ann] one"


def read_to_the_end(chat, mebibytes):
    """Every line takes 1 KiB, and the first wake has moved the cursor past a block's end."""
    lines = [f"[10:00 ann] line {n} says yes ".ljust(1023, "x") for n in range(1024 * mebibytes)]
    chat.add("".join(f"{line}\n" for line in lines[:-2]))
    chat.look()
    chat.add("".join(f"{line}\n" for line in lines[-2:]))
    assert chat.look()["newContent"].split("\n") == lines[-2:]


def edit_in_place(chat, line):
    with open(chat.path, "r+b") as file:
        file.seek(1024 * line)
        file.write(f"[10:00 ann] line {line} says no!".encode())


def edited_lines(batch):
    return re.findall(r"line (\d+) says", batch["newContent"])


def test_an_edit_far_back_that_an_append_hides_comes_with_it(chat):
    read_to_the_end(chat, 8)
    # In the first block, one in the middle, and the one that the last wake completed.
    for line in (0, 4000, 8192 - 256):
        edit_in_place(chat, line)
        chat.add(f"[10:01 cy] after {line}\n")
        batch = chat.look()
        assert edited_lines(batch) == [str(line)] and f"after {line}" in batch["newContent"]
    assert chat.look()["reason"] == "TIMEOUT"


def test_in_a_larger_chat_it_comes_once_within_a_wake_for_each_mebibyte(chat):
    read_to_the_end(chat, 9)
    edit_in_place(chat, 8800)
    found = []
    for wake in range(9):
        chat.add(f"[10:01 cy] after {wake}\n")
        batch = chat.look()
        assert re.findall(r"after (\d)", batch["newContent"]) == [str(wake)]
        found += edited_lines(batch)
    assert found == ["8800"]


def test_a_waiting_reader_is_woken_by_such_an_edit(chat):
    read_to_the_end(chat, 1)
    chat.add("[10:01 cy] not for bob\n")
    wake = chat.wait("--on-mention")
    with open(chat.path, "r+b") as file:
        file.write(b"[10:00 ann] line 0 says @bob ")
    assert edited_lines(wake()) == ["0"]
