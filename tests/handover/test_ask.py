"""`ask` takes its answer, and nothing else."""

import asyncio
import json
import re
import shlex
from pathlib import Path

import pytest

from tests.agents.support import mcp, stop
from tests.support.homes import append, arrives, until


@pytest.fixture(params=["local", "mirror", "token"])
def room(request, machines):
    return Asked(machines, request.param)


class Asked:
    """Bob asks. The others write in the file `chat`, on the machine `host`."""

    def __init__(self, machines, kind):
        self.kind, self.env = kind, {}
        self.host = self.bob = machines("a")
        if kind == "local":
            self.chat = self.host.folder / "chat.md"
            append(self.chat, "[09:00 cy] hi\n")
            self.room = [self.chat, "--as", "bob"]
        else:
            self.chat, self.room = self.host.host(), ["chat"]
            self.host.run("allow", "chat", "cy")
            self.bob = machines("b")
        if kind == "mirror":
            self.room = [self.bob.join(self.host.invite("chat", "bob"))]
        elif kind == "token":
            self.env = self.host.json("invite", "chat", "bob", "--token")["environment"]
        self.bob.corrwait(*self.room, "--skip", env=self.env)

    def ask(self, text, timeout=120, *args):
        child = self.bob.popen(
            "ask", *self.room, text, "--json", "--timeout", timeout, *args, env=self.env
        )
        arrives(self.chat, text.partition("\n")[0])
        return lambda: json.loads(child.communicate(timeout=130)[0]) | {"code": child.returncode}

    def say(self, name, text, *args):
        self.host.run("say", self.chat, text, "--as", name, *args)

    def unread(self):
        found = self.bob.corrwait(*self.room, "--catchup", "--messages", env=self.env)
        return [each["text"] for each in found["messages"]]


def test_other_traffic_stays_unread(room):
    room.say("human", "@bob an old one")
    others = ["@bob an old one", "@bob noise", "@cy not for bob"]
    until(lambda: others[0] in room.bob.run("read", room.room[0], env=room.env).stdout)
    answer = room.ask("@human which port?")
    room.say("cy", others[1])
    room.say("human", others[2])
    room.say("human", "8080\nor 8081")
    found = answer()
    assert (found["reason"], found["code"]) == ("ANSWER", 0)
    assert (found["author"], found["text"]) == ("human", "8080\nor 8081")
    # A token's cursor cannot leave a gap.
    assert room.unread() == others + ["8080\nor 8081"] * (room.kind == "token")


def test_a_reply_to_another_message_is_no_answer_and_the_answer_comes_once(room):
    room.bob.run("say", *room.room, "first", env=room.env)
    answer = room.ask("@cy ready?")
    first, question = room.host.json("read", room.chat, "-n", 2)["messages"]
    assert question["text"] == "@cy ready?"
    room.say("cy", "about the first", "--reply-to", first["id"])
    until(lambda: room.unread() == ["about the first"])
    room.say("cy", "yes, and tell @human", "--reply-to", question["id"])
    assert answer()["text"] == "yes, and tell @human"
    assert room.unread() == []


def test_the_owner_can_answer_with_bare_text(room):
    answer = room.ask("@human may I?")
    append(room.chat, "yes\n")
    found = answer()
    assert (found["author"], found["text"]) == (None, "yes")


def test_a_timeout_says_whether_the_question_was_delivered(room):
    found = room.ask("@cy there?", 0)()
    assert (found["reason"], found["code"], found["delivered"]) == ("TIMEOUT", 2, False)
    assert found["delivery"] == {"cy": "waiting"}

    def read_in_time():
        answer = room.ask(f"@cy and now, {len(room.chat.read_bytes())}?", 2)
        room.host.corrwait(room.chat, "--as", "cy")
        return answer()["given_to"] == ["cy"]

    until(read_in_time)


def test_a_question_to_nobody_is_not_posted(room):
    done = room.bob.run("ask", *room.room, "@cyy hello?", "--json", check=False, env=room.env)
    assert (done.returncode, json.loads(done.stdout)["reason"]) == (4, "ERROR")
    assert "@cyy" in done.stderr
    assert b"hello" not in room.chat.read_bytes()


@pytest.mark.parametrize("ending", ["end", "word", "deny"])
def test_an_ending_or_a_denial_ends_the_wait(room, ending):
    answer = room.ask("@human there?")
    if ending == "word":
        room.say("human", "/end")
    else:
        room.host.run(ending, room.chat, *["bob"] * (ending == "deny"))
    found = answer()
    assert (found["reason"], found["code"]) == (("REVOKED", 3) if ending == "deny" else ("END", 1))


async def test_over_mcp(local):
    chat = local.folder / "chat.md"
    append(chat, "[09:00 cy] hi\n")
    async with mcp(local) as call:
        await call("join", room=str(chat), name="bob")
        assert "not listening now: cy" in await call("say", text="@cy hello")
        assert "has not been given" in await call("ask", text="@cy one?", timeout=0)
        asking = asyncio.create_task(call("ask", text="@cy two?"))
        await asyncio.to_thread(arrives, chat, "two?")
        append(chat, "[09:01 cy] yes\n")
        assert "> [09:01 cy] yes" in await asking


def test_a_question_takes_files_and_a_long_answer_comes_as_a_preview(room):
    (room.bob.folder / "plan.txt").write_text("the plan")
    answer = room.ask("@cy why does this fail?", 120, "--attach", room.bob.folder / "plan.txt")
    asked = room.host.corrwait(room.chat, "--as", "cy", "--messages")["messages"][-1]
    assert asked["question"] and Path(asked["files"][0]).read_text() == "the plan"
    log = "".join(f"step {n}\n" for n in range(5000))
    room.host.run("say", room.chat, "--as", "cy", "--reply-to", asked["id"], input=log)
    found = answer()
    assert found["preview"] and len(found["text"]) < 3000 and "step 4999" in found["text"]
    command = shlex.split(re.search("All of it: tailroom (.*)⟩", found["text"])[1])
    whole = room.bob.json(*command, env=room.env)
    assert whole["text"] == log and whole["reply_to"]


def test_a_mistake_in_the_command_does_not_exit_as_a_timeout_does(local):
    assert local.run("ask", "chat.md", "@cy hi", "--timeout", "soon", check=False).returncode == 4


async def test_an_agent_is_told_the_ids_that_it_needs_to_reply(machines):
    room = Asked(machines, "local")
    stop(room.host, room.chat, "cy")
    (room.host.folder / "plan.txt").write_text("the plan")
    async with mcp(room.host) as call:
        await call("join", room=str(room.chat), name="cy")
        for text, wake in (("@cy who?", "hook"), ("@cy log:\n" + "line\n" * 5000, "wait")):
            answer = room.ask(text)
            room.say("human", "@bob not a question")
            told = stop(room.host, room.chat, "cy") if wake == "hook" else await call("wait")
            [asked] = re.findall(r"(m[0-9a-f]{14}) is a question for you", told)
            # Without the reply's mark, this would address someone else.
            await call("say", text="@human does", reply_to=asked)
            assert answer()["text"] == "@human does"
        room.ask("@human not for cy", 0)()
        assert "question for you" not in await call("read")
        [first] = re.findall(r"> #(\w+) \[09:00 cy\] hi", await call("read", n=20))
        assert "hi" in await call("get", id=first)
        assert "Do not repeat" in await call("ask", text="@bob ok?", attach=["plan.txt"], timeout=0)
        assert "📎 `plan.txt`" in room.chat.read_text()


def test_a_question_in_return_is_marked_as_one(machines):
    room = Asked(machines, "local")
    answer = room.ask("@cy which port?")
    told = room.host.run("ask", room.chat, "@bob of what?", "--as=cy", "--timeout=0", check=False)
    assert answer()["question"]
    assert "`wait` or corrwait" in told.stdout


def test_one_yes_answers_only_the_latest_question(room):
    answer = room.ask("@human may I drop the table?")
    other = room.host.popen("ask", room.chat, "@human may I run the tests?", "--as", "cy")
    arrives(room.chat, "the tests?")
    room.say("human", "yes")
    assert other.communicate(timeout=60)[0] == "human: yes\n"
    [waiting] = room.host.json("inbox", room.chat, "--as", "human")["rooms"][0]["mentions"]
    assert waiting["text"] == "@human may I drop the table?"
    room.say("human", "no")
    assert answer()["text"] == "no"


@pytest.mark.parametrize("kind", ["local", "mirror"])
def test_a_late_answer_that_addresses_nobody_wakes_a_hook_once(machines, kind):
    room = Asked(machines, kind)

    def hook_after(name, text):
        room.say(name, text)
        arrives(room.room[0], text)
        return stop(room.bob, room.room[0], "bob") or ""

    room.say("human", "before the question")
    arrives(room.room[0], "before the question")
    assert room.ask("@human may I?", 0)()["reason"] == "TIMEOUT"
    assert not hook_after("cy", "not who was asked")
    assert not hook_after("human", "@cy not for bob")
    assert "go ahead" in hook_after("human", "go ahead")
    assert not hook_after("human", "something else")
