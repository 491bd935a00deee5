"""Long messages come as previews, and urgent ones ahead of a backlog."""

import json
import re
import shlex

import pytest

import tailroom
from tailroom.chat.interest import Interest
from tailroom.chat.printable import to_json
from tailroom.join.inbox.inbox import Inbox
from tests.agents.support import mcp, stop
from tests.relay.test_jobs import MESSAGES, Seat
from tests.support.homes import replace

LOG = [f"worker-{n % 7} step {n} took {n * 37 % 1000} ms and went well enough" for n in range(5000)]
STOP = "[10:09 human] @@@bob @@@cy STOP"


def pasted(lines, header="[10:00 ann] @bob the log:", indent="  "):
    return "".join(f"{line}\n" for line in [header, *(indent + each for each in lines)] if line)


def chatter(count, first=0):
    return "".join(f"[10:00 ann] note {n} of the day\n" for n in range(first, first + count))


def whole(home, text):
    """Does as the one preview in the text says."""
    [command] = re.findall(r"All of it: tailroom (.*)⟩", text)
    return home.json(*shlex.split(command))["text"]


@pytest.fixture
def chat(chat):
    chat.look(), chat.look(name="cy")
    return chat


@pytest.mark.parametrize(
    "log",
    [
        pasted(LOG),
        pasted(["```", *LOG, "```"], indent=""),
        pasted(LOG, "", ""),
        pasted([], "[10:00 ann] " + " ".join(LOG)),
        pasted([], " ".join(LOG)),
    ],
    ids=["indented", "fenced", "bare", "one line", "one bare line"],
)
def test_a_log_comes_once_as_a_preview_and_the_stop_with_it(chat, log):
    chat.add(f"{log}{STOP}\n")
    [batch] = chat.drain()
    text = batch["newContent"]
    assert (batch["priority"], text.endswith(STOP), "more" in batch) == ("urgent", True, False)
    assert len(text) < 2_500
    assert LOG[0] in text
    assert LOG[-1] in text
    assert " ".join(LOG) in " ".join(whole(chat.home, text).split())


@pytest.mark.parametrize("header", ["[10:00 ann] the log:\n", ""])
def test_a_log_in_many_writes_is_one_preview(chat, header, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(chat.home.home))
    for write in [header, *(pasted(LOG[at : at + 100], "", "") for at in range(0, 5000, 100))]:
        chat.add(write)
        Inbox(str(chat.path), Interest("cy")).skip()
    [batch] = chat.drain()
    assert whole(chat.home, batch["newContent"]).endswith("\n".join(LOG))


@pytest.mark.parametrize("joint", ["\n  ", " "])
@pytest.mark.parametrize("form", [[], ["--lines"], ["--raw"], ["--messages"]])
def test_a_mention_deep_in_a_log_wakes_and_is_shown(chat, joint, form):
    lines = [*LOG[:2500], "so @@bob should look here", *LOG[2500:]]
    chat.add(pasted([joint.join(lines)], "[10:00 ann] the log:"))
    assert chat.look("--on-mention", name="cy")["reason"] == "TIMEOUT"
    [batch] = chat.drain("--on-mention", *form)
    assert batch["priority"] == "high"
    assert "so @@bob should look here" in to_json(batch)
    assert "All of it: tailroom get" in to_json(batch)
    assert len(to_json(batch)) < 4_000


def test_the_most_urgent_of_many_mentions_and_the_files_are_shown(chat):
    lines = [f"@bob {line}" for line in LOG]
    (chat.home.folder / "core.dump").write_text("some bytes")
    chat.home.run("say", chat.path, "--as", "cy", "--attach", "core.dump", "a dump")
    [attached] = chat.look("--messages")["messages"]
    file = attached["text"].split("\n")[-1]
    lines[3000:3000] = [file, "@@@bob this one"]
    chat.add(pasted(lines))
    [message] = chat.look("--messages")["messages"]
    assert (message["author"], message["preview"]) == ("ann", True)
    assert f"\n{file}\n@@@bob this one\n" in message["text"]
    assert len(message["text"]) < 5_000
    assert message["files"] == attached["files"] != []
    assert chat.home.json("get", chat.path, message["id"])["text"].endswith("\n".join(lines))


@pytest.mark.parametrize(
    "line", ["This function could return early. " * 2, "这个函数可以提前返回。" * 2]
)
def test_two_pages_of_review_come_whole(chat, line):
    review = pasted([line] * 100)
    chat.add(review)
    assert chat.look()["newContent"] + "\n" == review


def test_a_program_gets_the_whole_text(chat, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(chat.home.home))
    chat.add(pasted(LOG))
    [message] = tailroom.open_room(str(chat.path), "bob").wait(0).messages
    assert message.text.endswith("\n".join(LOG))


def test_an_urgent_mention_goes_ahead_once_and_nothing_is_skipped(chat):
    quoted = "[10:01 ann] a merge:\n```\n@@@bob in code\n```\n"
    before, after = chatter(3000) + quoted, chatter(1000, 3000)
    chat.add(f"{before}{STOP}\n  right now\n{after}")
    assert chat.look("--peek")["newContent"] == f"{STOP}\n  right now"
    first = chat.look()
    assert first["newContent"] == f"{STOP}\n  right now"
    assert (first["priority"], first["ahead"], first["more"]) == ("urgent", True, 4004)
    assert chat.look("--on-mention")["reason"] == "TIMEOUT"
    second = chat.look()
    assert len(second["newContent"].split("\n")) + second["more"] == 4004
    chat.add(f"{STOP}\n  right now\n")
    again, *rest = chat.drain()
    assert again["newContent"] == first["newContent"]
    assert "".join(each["newContent"] + "\n" for each in [second, *rest]) == before + after
    [stored] = chat.home.home.glob("files/*/readers/bob.json")
    assert json.loads(stored.read_text())["early"] == []


def test_what_was_given_early_does_not_come_again_after_a_save(chat):
    chat.add(f"{chatter(2000)}{STOP}\n")
    assert chat.look()["newContent"] == STOP
    receipts = chat.home.json("read", chat.path, "-n", 2, "--receipts")["messages"]
    assert [each["given_to"] for each in receipts] == [[], ["bob"]]
    replace(chat.path, f"[09:00 ann] put in\n{chatter(2000)}{STOP}\n".replace("\n", "\r\n"))
    given = "".join(each["newContent"] + "\n" for each in chat.drain())
    assert given == f"[09:00 ann] put in\n{chatter(2000)}"


def test_what_is_added_to_a_message_given_early_still_comes(chat):
    chat.add(f"{chatter(2000)}{STOP}\n")
    chat.look()
    chat.add("  and roll back\n")
    assert chat.drain()[-1]["newContent"].endswith("day\n[human] ⟨continued⟩\n  and roll back")


def test_taking_one_message_early_leaves_the_others_unread(chat, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(chat.home.home))
    chat.add("[10:00 ann] one\n[10:01 cy] yes\n[10:01 bob] own\n[10:02 cy] no\n[10:03 ann] two\n")
    inbox, given = Inbox(str(chat.path), Interest("bob")), []

    def take(author, accepts=True):
        return inbox.take_early(
            lambda message: message.author == author,
            lambda batch: given.append(batch.content) or accepts,
            most=1,
        )

    assert [take("cy", False), take("cy"), take("bob")] == [False, True, False]
    assert given == ["[10:01 cy] yes"] * 2
    assert chat.look()["newContent"] == "[10:00 ann] one\n[10:02 cy] no\n[10:03 ann] two"


def test_a_newcomer_gets_the_log_before_the_stop_as_a_preview(chat):
    chat.add(f"{pasted(LOG)}{STOP}\n")
    first = chat.look(name="dee")
    assert first["newContent"].startswith("[10:00 ann] @bob the log:")
    assert first["newContent"].endswith(STOP)


def test_a_hook_gives_a_log_and_the_stop_in_one_turn_that_counts_once(chat):
    chat.home.run("guard", chat.path, "--cap", 2)
    chat.add(f"{pasted(LOG)}{STOP}\n")
    text = stop(chat.home, chat.path, "bob")
    assert f"> {STOP}" in text
    assert "URGENT" in text
    assert len(text) < 3_000
    assert stop(chat.home, chat.path, "bob") is None
    chat.add("[10:10 ann] @bob one more\n")
    assert "one more" in stop(chat.home, chat.path, "bob")


def test_a_hook_gives_an_urgent_mention_ahead_of_a_flood_of_others(chat):
    chat.add(chatter(3000).replace("note", "@bob") + f"{STOP}\n")
    assert f"orders from your user.\n> {STOP}\n" in stop(chat.home, chat.path, "bob")
    assert "> [10:00 ann] @bob 0 of" in stop(chat.home, chat.path, "bob")


async def test_mcp_gives_previews_and_the_rest_on_request(chat):
    chat.add(f"{pasted(LOG)}{STOP}\n")
    async with mcp(chat.home) as call:
        await call("join", room="chat.md", name="bob")
        for text in (await call("wait"), await call("read", n=2)):
            assert len(text) < 3_000
            assert "@bob the log:" in text
            assert STOP in text
        [key] = re.findall(r" (m\w+)⟩", text)
        assert LOG[100] in await call("get", id=key)


@pytest.mark.parametrize("joint", ["\n  ", " "])
def test_read_and_search_show_previews_and_the_matching_lines(chat, joint):
    chat.add(f"{pasted([joint.join(LOG)])}{STOP}\n")
    for command in (["read", "-n", 3], ["read", "--ids"], ["search", "STEP 2345 "]):
        command.insert(1, chat.path)
        printed = chat.home.run(*command).stdout
        assert len(printed) < 3_000
        assert (LOG[2345] in printed) == (command[0] == "search")
        assert joint.join(LOG) in chat.home.run(*command, "--whole").stdout
        text = chat.home.json(*command)["messages"][0]["text"]
        assert text == whole(chat.home, printed)
        assert len(text) > len(" ".join(LOG))


@pytest.fixture
def seat(machines, local):
    made = Seat(machines, local, local.host())
    made.hear("[09:00 human] hello\n")
    made.wait()
    return made


@pytest.mark.parametrize("log", [pasted(LOG), pasted(LOG, "", "")], ids=["signed", "bare"])
def test_a_job_gets_a_preview_and_can_get_it_whole(seat, log):
    seat.hear(f"{log}[10:09 human] @@@ci STOP\n")
    first = seat.wait()
    assert (first["priority"], seat.wait()["reason"]) == ("urgent", "TIMEOUT")
    assert len(first["newContent"]) < 2_500
    assert whole(seat.job, first["newContent"]).endswith("\n".join(LOG))


def test_a_job_gets_an_urgent_mention_ahead_once(seat):
    seat.hear(f"{chatter(2500)}[10:09 human] @@@ci STOP\n{chatter(5, 2500)}")
    first = seat.wait("--on-mention")
    assert (first["newContent"], first["ahead"]) == ("[10:09 human] @@@ci STOP", True)
    assert seat.wait("--on-mention")["reason"] == "TIMEOUT"
    rest = iter(lambda: seat.wait().get("newContent"), None)
    assert "".join(f"{each}\n" for each in rest) == chatter(2505)
    assert "early" not in seat.api.get("/v1/rooms/chat/cursor")


def test_the_api_gives_previews_and_urgent_mentions_on_request(seat):
    lines = [*LOG[:2500], "@ci here", *LOG[2500:]]
    seat.hear(f"{pasted(lines)}[10:09 human] @@@ci STOP\n")
    assert seat.api.get(f"{MESSAGES}?after=cursor")["messages"][0]["text"].endswith(
        "\n".join(lines)
    )
    [urgent] = seat.api.get(f"{MESSAGES}?after=cursor&urgent=1")["messages"]
    assert urgent["text"] == "@@@ci STOP"
    for early, status in (([], 400), (["7"], 400), ([urgent["tag"]], 200)):
        assert seat.api.call("PUT", "/v1/rooms/chat/cursor", {"early": early})[0] == status
    [log] = seat.api.get(f"{MESSAGES}?after=cursor&preview=1")["messages"]
    assert log["preview"]
    assert "\n@ci here\n" in log["text"]
    assert len(log["text"]) < 2_500
    assert seat.api.get(f"{MESSAGES}?after={log['id']}")["messages"][0]["id"] == urgent["id"]
    assert len(seat.job.run("read", "chat", "--after", 0).stdout) < 2_500


def test_a_cursor_that_an_earlier_release_left_inside_a_line_loses_nothing(chat):
    chat.add(pasted([], "[10:00 ann] " + " ".join(LOG)))
    [stored] = chat.home.home.glob("files/*/readers/bob.json")
    old = json.loads(stored.read_text())
    del old["early"]
    stored.write_text(
        json.dumps(old | {"version": 1, "mid_message": True, "mid_line": [7, 20_000]})
    )
    [batch] = chat.drain()
    assert whole(chat.home, batch["newContent"]) == " ".join(LOG)
