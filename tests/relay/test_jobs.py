"""Commands with a token in the environment, and nothing else."""

import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tailroom.errors import TailroomError
from tailroom.join.api.relay_client import RelayClient
from tailroom.join.api.relay_room import RelayRoom
from tests.support.homes import append, arrives, content, free_port, replace, until
from tests.support.relays import Api, RelayProcess

MESSAGES = "/v1/rooms/chat/messages"


class Seat:
    """`job` runs as ci, and `file` is the host's."""

    def __init__(self, machines, host, file):
        made = host.json("invite", "chat", "ci", "--token")
        self.host, self.file, self.api = host, file, Api(made["url"], made["token"])
        self.job = machines("job", **made["environment"])

    def hear(self, text):
        """The host writes, and the relay has it."""
        head = self.api.get("/v1/rooms/chat")["head"]
        append(self.file, text)
        until(lambda: self.api.get("/v1/rooms/chat")["head"] >= head + text.count("\n"))

    def wait(self, *args):
        return self.job.corrwait("chat", "--timeout", 0, *args)

    def start_waiting(self, *args):
        until(lambda: not self.is_online())
        child = self.job.popen("chat", *args, program="corrwait")
        until(self.is_online)
        return lambda: json.loads(child.communicate(timeout=60)[0])

    def is_online(self):
        members = self.api.get("/v1/rooms/chat/members")["members"]
        return any(each["online"] for each in members if each["name"] == "ci")


@pytest.fixture
def seat(machines, local):
    made = Seat(machines, local, local.host())
    yield made
    assert not list(made.job.folder.iterdir())


def test_say_read_and_wait_keep_nothing_here(seat):
    seat.hear("[10:00 human] before\n")
    assert seat.job.json("say", "chat", "-", input="two\nlines\n")["name"] == "ci"
    arrives(seat.file, "ci] two\n  lines\n")
    read = seat.job.json("read", "chat")["messages"]
    assert read == seat.host.json("read", "chat")["messages"] and len(read) == 2
    assert seat.job.run("read", "chat", "--after", 1).stdout.startswith("#2 [")
    assert seat.wait("--peek")["newContent"] == seat.wait()["newContent"] == "[10:00 human] before"
    assert seat.wait() == {"reason": "TIMEOUT", "agent": "ci", "code": 2}

    result, tail = seat.start_waiting("--on-mention"), seat.job.popen("tail", "chat", "-n", 0)
    seat.hear("[10:01 human] chatter, and `@ci` in code\n")
    seat.hear("[10:02 human] @@ci now\n")
    woken = result()
    assert woken["newContent"].count("\n") == 1 and "chatter" in woken["newContent"]
    assert (woken["priority"], woken["catchup"]) == ("high", False)
    with ThreadPoolExecutor() as pool:
        line = pool.submit(tail.stdout.readline)
        until(lambda: seat.hear("[10:03 human] again\n") or line.done())
    assert " human] " in line.result()
    assert seat.wait("--skip")["reason"] == "CATCHUP" and seat.wait()["reason"] == "TIMEOUT"
    assert "only as ci" in seat.job.fails("say", "chat", "--as", "human", "hi")
    assert "no seat in that room" in seat.job.fails("say", "other", "hi")


def test_a_backlog_comes_in_batches_each_message_once(seat):
    lines = [f"[10:00 human] {number} {'x' * 40}" for number in range(1200)]
    lines += [f"[10:01 human] {'y' * 30_000}", "[10:02 human] @ci last"]
    seat.hear("\n".join(lines) + "\n")
    with open(os.devnull) as unwritable:
        assert seat.job.popen("chat", program="corrwait", stdout=unwritable).wait() == 4
    batches = list(iter(lambda: seat.wait("--on-mention").get("newContent"), None))
    *short, preview, note, last = "\n".join(batches).split("\n")
    assert [*short, last] == [*lines[:-2], lines[-1]]
    assert max(map(len, batches)) < 22_000 and len(preview) < 2_000
    assert note.endswith("All of it: tailroom get chat 1201⟩")


def test_a_new_seat_gets_the_newest_batch_and_all_since_its_token(machines, local):
    file = local.host()
    lines = [f"[10:00 human] @ci {number} {'x' * 40}" for number in range(3000)]
    append(file, "\n".join(lines[:2000]) + "\n")
    until(lambda: local.json("read", file)["messages"][-1]["id"] == 2000)
    seat = Seat(machines, local, file)
    seat.hear("\n".join(lines[2000:]) + "\n")
    earlier = seat.wait("--peek")["earlier"]
    batches = list(iter(lambda: seat.wait().get("newContent"), None))
    assert 1500 < earlier < 2000 and "\n".join(batches).split("\n") == lines[earlier:]


def test_endings_and_deny_end_a_wait(machines, local):
    file = local.host()
    append(file, "[09:00 human] /end\n[09:01 human] on we go\n")
    until(lambda: local.json("read", file)["messages"][-1]["id"])
    seat = Seat(machines, local, file)
    Api.invited(local, "chat", "cy").post("chat", "/end")
    assert seat.wait()["reason"] == "WAKE"
    seat.hear("[10:00 human] /end\n[10:00 human] bye\n")
    assert seat.wait("--on-mention")["reason"] == "END"
    result = seat.start_waiting("--on-mention")
    local.run("end", "chat")
    assert result()["reason"] == seat.wait()["reason"] == "END"
    assert "has ended" in seat.job.run("say", "chat", "anyone?").stderr
    file.with_name("chat.md.end").unlink()
    seat.hear("[10:05 human] reopened\n")
    until(lambda: seat.wait()["reason"] == "TIMEOUT")
    result = seat.start_waiting()
    local.run("deny", "chat", "ci")
    assert result()["reason"] == seat.wait()["reason"] == "REVOKED"


def test_the_token_goes_only_to_the_pinned_relay(seat, machines):
    stranger = machines("stranger").json("host", "chat.md", "--listen", "127.0.0.1:0")["url"]

    def refusal(**env):
        return seat.job.fails("say", "chat", "no", env={f"TAILROOM_{k}": env[k] for k in env})

    assert "another machine" in refusal(URL=stranger)
    assert "not trusted" in refusal(FINGERPRINT="")
    assert "https://" in refusal(URL=seat.api.url.replace("https", "http"))
    assert "TAILROOM_URL" in refusal(URL="")
    assert "TAILROOM_TOKEN is empty" in refusal(TOKEN="")
    assert "serves only say" in seat.job.fails("search", "chat", "green")
    assert "not a token" in refusal(TOKEN="two\nlines")
    urls = f"https://127.0.0.1:{free_port()} {stranger} {seat.api.url}"
    seat.job.run("say", "chat", "third time", env={"TAILROOM_URL": urls})
    assert seat.api.texts("chat") == ["third time"]


def test_a_wait_outlasts_a_restart_of_the_relay(machines, local):
    relay = RelayProcess(machines("relay"))
    seat = Seat(machines, local, relay.host(local))
    result = seat.start_waiting()
    relay.kill()
    assert seat.wait()["code"] == 4
    relay.start()
    append(seat.file, "[10:00 human] back\n")
    assert result()["newContent"] == "[10:00 human] back"


def test_a_post_whose_answer_is_lost_is_stored_once(machines, local):
    relay = RelayProcess(machines("relay"), "--plain")
    seat, lost = Seat(machines, local, relay.host(local)), []

    def forward(listener):
        while len(lost) < 2:
            near = listener.accept()[0]
            with near, socket.create_connection(("127.0.0.1", int(relay.url.split(":")[2]))) as far:
                request = near.recv(65536)
                while request.startswith(b"POST") and not request.endswith(b"}"):
                    request += near.recv(65536)
                far.sendall(request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
                answer = far.makefile("rb").read()
                lost.extend([request] if request.startswith(b"POST") else [])
                near.sendall(b"" if lost == [request] else answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=forward, args=[listener], daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        room = RelayRoom(RelayClient([url], "", seat.api.token, "chat"), None)
        room.say("once")
        with pytest.raises(TailroomError, match="not UTF-8"):
            room.say("caf\udce9")
    assert len(lost) == 2 and seat.api.texts("chat") == ["once"]


def test_the_api_filters_by_the_rule_of_corrwait(seat):
    calling = [
        "[10:00 human] @CI one",
        "[10:00 human] @all two",
        "[10:00 human] three\n  for _@ci_",
        "## Round 1 — ann → bob\n\nfour\n\n---",
    ]
    quiet = ["[10:00 human] `@ci`, x@ci and @cid", "[10:00 human] see\n```\n@ci\n```"]
    seat.hear("".join(f"[09:00 human] filler {n}\n" for n in range(450)))
    seat.wait("--skip")
    seat.host.corrwait(seat.file, "--as", "ci", "--skip")
    for text in quiet + calling:
        seat.hear(text + "\n")
        here = seat.host.corrwait(seat.file, "--as", "ci", "--timeout", 0, "--on-mention")
        assert (here["reason"] == "WAKE") == (text in calling)
        assert seat.wait("--on-mention")["reason"] == here["reason"]
    own = seat.api.post("chat", "@all mine")["id"]
    found, page = [], {"next_after": 0, "has_more": True}
    while page["has_more"]:
        page = seat.api.get(f"{MESSAGES}?mentions=1&raw=1&limit=1&after={page['next_after']}")
        found += [each["raw"] for each in page["messages"]]
    assert found == calling
    page = seat.api.get(f"{MESSAGES}?others=1&after={own - 1}&wait=0.05")
    assert page == {"messages": [], "has_more": False, "next_after": own}
    for query in ("others=yes", "mentions=1&before=end"):
        assert seat.api.refused("GET", f"{MESSAGES}?{query}") == (400, "bad_request")


def test_an_edit_comes_under_its_messages_id_and_wakes_only_by_a_mention(seat):
    seat.hear("[10:00 human] please look at the failing build\n")
    [first] = seat.wait("--messages")["messages"]
    for ending, reason in ((" soon", "TIMEOUT"), (" soon @ci", "WAKE")):
        replace(seat.file, content(seat.file).partition(b"build")[0] + f"build{ending}\n".encode())
        until(lambda ending=ending: "".join(seat.api.texts("chat")).endswith(ending))
        assert (woken := seat.wait("--messages"))["reason"] == reason
    assert woken["messages"] == [first | {"text": f"{first['text']} soon @ci", "edited": True}]


def test_an_edit_that_keeps_a_mention_wakes_only_who_has_not_had_it(seat):
    def edit(ending):
        replace(seat.file, content(seat.file).partition(b"build")[0] + f"build{ending}\n".encode())
        until(lambda: "".join(seat.api.texts("chat")).endswith(ending))

    def is_woken():
        by_curl = seat.api.get(f"{MESSAGES}?mentions=1&after=cursor")["messages"]
        assert seat.wait()["reason"] == ("WAKE" if by_curl else "TIMEOUT")
        return bool(by_curl)

    seat.hear("[10:00 human] @ci please look at the failing build\n")
    assert is_woken()
    for ending in (" soon", " today"):
        edit(ending)
        assert not is_woken()
    seat.hear("[10:01 human] and this other one is about the nightly\n")
    assert seat.wait()["reason"] == "WAKE"
    for ending in ("nightly, @ci", "nightly, @ci!"):
        replace(seat.file, content(seat.file).partition(b"nightly")[0] + f"{ending}\n".encode())
        until(lambda ending=ending: seat.api.texts("chat")[-1].endswith(ending))
    assert is_woken()
