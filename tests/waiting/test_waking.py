"""What wakes a reader, and what it is given."""

import os
import time

import pytest

from tests.support.homes import append


def test_a_message_above_the_readers_reply_is_still_delivered(chat):
    chat.add("[10:00 human] deploy\n")
    assert chat.look()["newContent"] == "[10:00 human] deploy"
    chat.add("[10:01 human] stop, do not deploy\n[10:01 bob] deploying\n")
    assert chat.look()["newContent"] == "[10:01 human] stop, do not deploy"


@pytest.mark.parametrize(
    "text",
    ["just some text", "## Round 2 — ann → bob\n\nyour turn\n\n---", "**💬 Human [14:23]:** look"],
)
def test_text_directly_after_the_readers_own_line_is_delivered(chat, text):
    chat.add(f"[10:00 bob] mine\n{text}\n")
    assert chat.look()["newContent"] == text


@pytest.mark.parametrize(
    "own",
    [
        "[10:00 bob] one\n  two\n\n  three\n",
        "[10:00 bob] see\n```\n[09:00 ann] quoted\ncode\n```\n",
        "## Round 1 — bob → ann\n\nfirst\nsecond\n\n---\n",
        "\n## @bob · 09:38 PM\n\nhello\n",
        "\n---\n--- 2026-12-31 ---\n*[awaiting reply]*\n",
    ],
)
def test_own_posts_and_filler_wake_nobody(chat, own):
    chat.look()
    chat.add(own)
    assert chat.look() == {"reason": "TIMEOUT", "agent": "bob", "code": 2}


@pytest.mark.parametrize(
    "opening",
    [
        "[9:05 ann] hi\n",
        "## Round 1 — ann → bob\n\nhi\n\n---\n",
        "## @ann · 09:38 PM\n\nhi\n",
        "[A] hi\n",
    ],
)
def test_a_post_through_tailroom_wakes_others_and_not_its_author(chat, opening):
    chat.add(opening)
    chat.look(name="Bo"), chat.look(name="cy")
    chat.home.run("say", chat.path, "--as", "Bo", input="one\ntwo\n\n---\n```\nfour\n")
    assert chat.look(name="Bo")["reason"] == "TIMEOUT"
    assert "four" in chat.look(name="cy")["newContent"]


def test_one_line_after_the_readers_last_wakes_it(chat):
    chat.add("[10:00 ann] old\n[10:00 bob] mine\n")
    result = chat.wait()
    chat.add("[10:01 ann] @@bob new\n")
    assert result() == {
        "reason": "WAKE",
        "agent": "bob",
        "newContent": "[10:01 ann] @@bob new",
        "catchup": False,
        "wakeLines": ["see newContent"],
        "priority": "high",
        "code": 0,
    }


@pytest.mark.parametrize(
    "text",
    [
        "see the /endpoint docs",
        "type /end to finish",
        "/end\n  of the story",
        "/end\nis what you type",
        "\n```\n/end\n```",
    ],
)
def test_the_end_word_inside_a_message_ends_nothing(chat, text):
    chat.add(f"[10:00 human] {text}\n")
    assert chat.look()["reason"] == "WAKE"


@pytest.mark.parametrize("ending", ["[10:01 human] /end", "/end", "== closed =="])
def test_the_end_carries_what_was_undelivered_and_lasts(chat, ending):
    chat.add(f"[10:00 ann] last words\n{ending}\n")
    ended = chat.look()
    assert (ended["reason"], ended["code"]) == ("END", 1)
    assert ended["newContent"].startswith("[10:00 ann] last words")
    assert chat.look()["reason"] == "END"


def test_an_ending_that_the_room_went_on_from_is_history_to_a_newcomer(chat):
    assert chat.look(name="cy")["reason"] == "TIMEOUT"
    chat.add("[10:01 ann] /end\n[10:05 ann] new session\n")
    assert [chat.look()["reason"], chat.look()["reason"]] == ["WAKE", "TIMEOUT"]
    assert chat.look(name="cy")["reason"] == "END"


@pytest.mark.parametrize("author", ["bob", "ann"])
def test_the_end_stops_repeating_once_anyone_speaks(chat, author):
    chat.add("[10:01 human] /end\n")
    assert chat.look()["reason"] == "END"
    chat.add(f"[10:02 {author}] one more thing\n")
    assert chat.look("--on-mention")["reason"] == "TIMEOUT"


def test_indented_text_below_a_post_through_tailroom_is_anothers(chat):
    chat.home.run("say", chat.path, "--as", "bob", input="send me\nthe log")
    chat.add("    line 1 of the log\n")
    assert chat.look()["newContent"] == "    line 1 of the log"


def test_text_that_comes_after_a_pause_is_not_the_rest_of_the_readers_message(chat):
    chat.look()
    chat.add("## Round 1 — bob → human\n\nShall I deploy?\n")
    os.utime(chat.path, (0, time.time() - 60))
    assert chat.look()["reason"] == "TIMEOUT"
    for text in ("no", "stop"):
        chat.add(f"{text}\n")
        assert chat.look()["newContent"] == text


def test_x_does_not_post_as_a_checkbox(chat):
    chat.add("[A] one\n[B] two\n[10:00 ann] three\n")
    chat.home.run("say", chat.path, "mine", "--as", "X")
    assert chat.home.json("read", chat.path)["messages"][-1]["author"] == "X"


def test_the_end_comes_only_with_the_last_batch(chat):
    chat.look()
    chat.add("".join(f"[10:00 ann] {n} {'x' * 500}\n" for n in range(60)) + "[10:01 human] bye\n")
    first, second = chat.look("--end-word", "bye"), chat.look("--end-word", "bye")
    assert (first["reason"], second["reason"]) == ("WAKE", "END")
    assert (first["newContent"] + second["newContent"]).count("[10:00 ann]") == 60


def test_the_end_marker_ends_a_wait(chat):
    result = chat.wait("--on-mention")
    chat.add("[10:00 ann] not for bob\n")
    chat.home.run("end", chat.path)
    ended = result()
    assert (ended["reason"], ended["newContent"]) == ("END", "[10:00 ann] not for bob")


def test_names_with_hyphens_are_kept_whole(chat):
    chat.add("[10:00 code-reviewer] done\n")
    assert chat.look(name="code-reviewer")["reason"] == "TIMEOUT"
    woken = chat.look(name="code-writer")
    assert (woken["agent"], woken["reason"]) == ("code-writer", "WAKE")


@pytest.mark.parametrize(
    "mention", ["(@bob)", "@Bob,", "请@bob看", "@all", "@bob.", "@ann/@cy/@bob"]
)
def test_a_mention_wakes_and_brings_what_was_skipped(chat, mention):
    skipped = "[10:00 ann] @bob-2 x@bob.com x.com/@bob `@bob`\n```\n@bob\n```\n"
    chat.add(skipped)
    assert chat.look("--on-mention")["reason"] == "TIMEOUT"
    chat.add(f"[10:01 ann] {mention}\n")
    woken = chat.look("--on-mention", "--raw")
    assert woken["newContent"] == f"{skipped}[10:01 ann] {mention}"
    assert woken["wakeLines"] == [f"[10:01 ann] {mention}"]


def test_a_mention_behind_a_long_backlog_is_reached_without_skipping(chat):
    chat.look()
    chat.add("".join(f"[10:00 ann] {n} {'x' * 100}\n" for n in range(500)))
    assert chat.look("--on-mention")["reason"] == "TIMEOUT"
    assert chat.look("--on-mention")["reason"] == "TIMEOUT"
    chat.add("[10:01 ann] @@bob now\n")
    batches = chat.drain("--on-mention")
    assert "\n".join(each["newContent"] for each in batches) + "\n" == chat.path.read_text()
    assert batches[-1]["priority"] == "high"


def test_an_unclosed_fence_does_not_swallow_later_messages(chat):
    chat.add("[10:00 bob] look\n```\ncode\n[10:01 ann] @bob hi\n[10:02 cy] mine\n```\nx\n```\n")
    assert chat.look("--on-mention", "--lines")["wakeLines"] == ["[10:01 ann] @bob hi"]


def test_nor_does_one_that_a_later_fence_seems_to_close(chat):
    chat.add("[10:00 bob] log:\n```\nopen\n")
    chat.look()
    later = "[10:02 human] stop\n[10:03 cy] mine:\n```\nalso open"
    chat.add(f"{later}\n")
    assert chat.look()["newContent"] == later


def test_a_fence_that_opens_after_a_headers_text_closes_no_earlier_one(chat):
    chat.add("[10:00 ann] log:\n```\nopen\n[10:02 human] @bob stop\n[10:03 cy] so: ```\nx\n```\n")
    assert chat.look("--on-mention", "--lines")["wakeLines"] == ["[10:02 human] @bob stop"]


def test_a_change_that_sends_no_event_still_wakes(chat, tmp_path):
    # A write through a link in another folder is not reported to a watch on this one.
    os.link(chat.path, tmp_path / "other-name")
    result = chat.wait()
    append(tmp_path / "other-name", "[10:00 ann] unseen\n")
    assert result()["newContent"] == "[10:00 ann] unseen"


def test_a_last_line_that_stays_unfinished_is_delivered_whole(chat):
    chat.add("[10:00 ann] no newline")
    assert chat.wait()()["newContent"] == "[10:00 ann] no newline"
    chat.add("\n[10:01 ann] next\n")
    assert chat.look()["newContent"] == "[10:01 ann] next"
