"""`notify --url` and `notify --exec`."""

import email
import email.policy
import json
import threading

import pytest

from tailroom.bridge.notify import services
from tests.attention.stand_ins import mail_server, webhook
from tests.support import sandboxes
from tests.support.homes import append, content, replace, until


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def said(hook, last):
    """Every line that has arrived, once `last` has."""
    until(lambda: any(last in each["message"] for each in hook.got), lambda: hook.got)
    return [line for each in hook.got for line in each["message"].splitlines()]


def failures(home, chat):
    return " ".join(f"{what}: {why}" for what, why in home.status(chat).get("failed", {}).items())


def runs(path):
    return [json.loads(line) for line in content(path).split(b"\n")[:-1]]


def test_a_mention_reaches_a_webhook_a_phone_and_a_mailbox_as_text(pair, hook):
    pair.a.run("inbox")
    append(pair.file_a, "[09:00 cy] @human before it was on\n")
    with webhook() as phone, mail_server() as mail:
        urls = [
            f"http://{hook.address}/in?key=s3cret+a%2Bb",
            f"ntfy://{phone.address}/topic",
            f"mailto://{mail.address}?from=room@example.com&to=me@example.com",
        ]
        pair.a.run("notify", "chat", "on", *(f"--url={url}" for url in urls))
        append(pair.file_b, "[10:00 bob] chatter\n[10:01 bob] @human <b>look</b>\n  cy: no\n")
        line = "bob: @human <b>look</b> cy: no"
        assert said(hook, "look") == said(phone, "look") == [line]
        assert (hook.got[0]["path"], phone.got[0]["topic"]) == ("/in?key=s3cret+a%2Bb", "topic")
        letter = email.message_from_bytes(until(lambda: mail.got)[0], policy=email.policy.default)
        assert letter["Subject"] == "chat" and letter.get_content_type() == "text/plain"
        assert letter.get_content().strip() == line
    pair.a.run("sub", "chat", "plan", "--as", "human")
    append(pair.a.json("subs", "chat")["subs"][0]["file"], "[10:02 cy] @human in the sub-room\n")
    assert said(hook, "in the sub-room") and hook.got[-1]["title"].startswith("chat-plan")
    assert "before it was on" in pair.a.run("inbox").stdout


def test_each_is_sent_once_across_restarts_and_rewrites_and_a_burst_is_gathered(local, hook):
    chat = local.host()
    local.run("notify", chat, "on", "--url", f"json://{hook.address}")
    append(chat, "".join(f"[10:00 cy] @human burst {n}\n" for n in range(30)))
    assert len(said(hook, "burst 29")) == 30 and len(hook.got) == 1
    local.run("down")
    append(chat, "[10:01 cy] @human while down\n")
    local.run("up")
    said(hook, "while down")
    local.run("notify", chat, "off")
    append(chat, "[10:02 cy] @human while off\n")
    local.run("notify", chat, "on", "--url", f"json://{hook.address}")
    local.kill()
    replace(chat, b"# A title\n" + content(chat) + b"[10:03 cy] @human last\n")
    local.run("up")
    assert said(hook, "last")[30:] == ["cy: @human while down", "cy: @human last"]


def test_a_target_that_fails_or_hangs_is_shown_and_retried_and_delays_nothing(pair, hook):
    a = pair.a
    with webhook() as bad:
        bad.status = 500
        bad.answers.clear()
        urls = f"--url=json://me:s3cret@{bad.address}/s3cret", f"--url=json://{hook.address}"
        a.run("notify", "chat", "on", *urls)
        append(pair.file_b, "[10:00 bob] @human one\n")
        until(lambda: bad.tries)
        append(pair.file_b, "[10:01 bob] @human two\n")
        said(hook, "two")
        pair.flush()
        bad.answers.set()
        until(lambda: "tried again" in failures(a, pair.file_a))
        shown = a.run("status").stdout + a.run("notify", "chat").stdout + a.log
        assert "notifying human by json" in shown and "s3cret" not in shown
        a.run("down")
        bad.status = 200
        a.run("up")
        assert said(bad, "two") == said(hook, "two") == ["bob: @human one", "bob: @human two"]
        assert not failures(a, pair.file_a)
    refusal = a.fails("notify", "chat", "on", "--url", "nothing://s3cret")
    assert "--url" in refusal and "s3cret" not in refusal


def test_a_slow_target_is_waited_for_and_not_sent_to_again(hook):
    hook.answers.clear()
    # Apprise by itself gives up after 4 s.
    threading.Timer(4.5, hook.answers.set).start()
    services.send(f"http://{hook.address}", "chat", "once")
    assert hook.tries == len(hook.got) == 1


def test_a_command_gets_json_and_runs_one_at_a_time_even_across_a_restart(local):
    chat, got, go = local.host(), local.folder / "got", local.folder / "go"
    local.run("allow", chat, "ann")
    command = (
        "mkdir busy || touch overlap; cat >>got; until [ -e go ]; do sleep .05; done; rmdir busy"
    )
    local.run("notify", chat, "on", "--as", "ann", "--exec", command)
    try:
        append(chat, "[10:00 cy] @ann $(touch owned); `touch owned`\n")
        [first] = until(lambda: runs(got))
        local.run("down")
        append(chat, "[10:01 cy] @ann two\n[10:02 cy] @ann three\n")
        local.run("up")
        until(lambda: "not done after" in failures(local, chat))
    finally:
        go.touch()
    until(lambda: len(runs(got)) == 2)
    assert (first["room"], first["name"], first["author"]) == ("chat", "ann", "cy")
    assert first["text"] == "@ann $(touch owned); `touch owned`"
    assert [each["text"] for each in runs(got)[1]["messages"]] == ["@ann two", "@ann three"]
    assert not (local.folder / "owned").exists() and not (local.folder / "overlap").exists()


def test_a_command_gets_a_long_message_whole(local):
    chat, got, text = local.host(), local.folder / "got", "@human " + "long " * 3000 + "end"
    local.run("notify", chat, "on", "--exec", "cat >>got")
    append(chat, f"[10:00 cy] {text}\n")
    assert until(lambda: runs(got))[0]["text"] == text


def test_a_failed_command_is_run_again_and_the_loop_guard_stops_it(local):
    chat, got = local.host(), local.folder / "got"
    local.run("allow", chat, "ann")
    local.run("guard", chat, "--cap", 2)
    local.run("notify", chat, "on", "--as", "ann", "--exec", "cat >>got; ! mkdir failed-once")
    append(chat, "[10:00 cy] @ann one\n")
    until(lambda: len(runs(got)) == 2)
    append(chat, "[10:01 cy] @ann two\n")
    until(lambda: "loop guard" in failures(local, chat))
    assert len(runs(got)) == 2
    append(chat, "[10:02 human] carry on\n")
    until(lambda: len(runs(got)) == 3)
    assert [each["text"] for each in runs(got)] == ["@ann one", "@ann one", "@ann two"]


@pytest.mark.outside
def test_a_sandbox_cannot_set_a_command_and_can_read_the_inbox():
    with sandboxes.machines_apart() as machine:
        home = machine("a")
        boxed = sandboxes.inside(home, sandboxes.codex)
        chat = home.host("work/chat.md")
        append(chat, "[10:00 cy] @human here\n")
        assert "sandbox" in boxed.fails("notify", chat, "on", "--exec", "true")
        assert home.json("notify", chat)["on"] is False
        assert "@human here" in boxed.run("inbox").stdout


def test_a_record_of_the_first_release_still_notifies_the_desktop_until_turned_off(local):
    chat = local.host()
    local.run("down")
    [path] = local.home.glob("files/*/room.json")
    record = json.loads(path.read_text())
    record["options"]["notify"] = "human"
    path.write_text(json.dumps(record))
    assert local.json("notify", chat)["targets"] == [{"name": "human", "to": "the desktop"}]
    assert local.json("notify", chat, "off")["on"] is False
