"""tailroom on Windows, as far as Wine shows it. Each command takes a second, so tests are long."""

import json
import os
import random
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.homes import append, arrives, content, replace, until
from tests.support.wine import linux_path, windows_path
from tests.windows import portable

pytestmark = pytest.mark.outside

# As most editors save. It fails while any other process has the file open, so they try again.
SAVE = """
import os, sys, time
path, line = sys.argv[1:]
with open(path, "rb") as old, open(path + ".draft", "wb") as new:
    new.write(old.read() + line.encode() + b"\\n")
for _ in range(20):
    try:
        sys.exit(os.replace(path + ".draft", path))
    except PermissionError:
        time.sleep(0.05)
sys.exit("the file is held")
"""
# Shares the file with readers (1) or with nobody (0), until its input ends.
HOLD = """
import _winapi, sys, time
while True:
    try:
        _winapi.CreateFile(sys.argv[1], _winapi.GENERIC_WRITE, int(sys.argv[2]), 0, 3, 0, 0)
        break
    except PermissionError:
        time.sleep(0.05)  # The bridge is in the middle of a step.
print("held", flush=True)
sys.stdin.read()
"""


def hold(home, file, sharing):
    child = home.popen("-c", HOLD, file, sharing, program="python")
    arrives(child.output, "held")
    return child


@pytest.mark.parametrize("role", ["guest", "host"])
def test_windows_and_linux_share_a_room(mixed, role):
    windows, linux = mixed.windows("w in"), mixed.linux("linux")
    host, guest = (linux, windows) if role == "guest" else (windows, linux)
    # A device's name, for the room and for the member.
    hosted = host.host("con.md" if role == "guest" else "chat.md")
    joined = guest.join(host.invite(hosted, "aux"))
    here, there = (joined, hosted) if role == "guest" else (hosted, joined)
    me, other = ("aux", "human") if role == "guest" else ("human", "aux")
    assert here.name == ("con-2.md" if role == "guest" else "chat.md")

    woken = windows.start_waiting(here, me)
    append(there, f"[10:00 {other}] @{me} привет ✓\n")
    assert woken()["newContent"] == f"[10:00 {other}] @{me} привет ✓"

    windows.cmd(f'echo [10:01 {me}] café Köln>> "{windows_path(here)}"')
    arrives(there, "ln\r\n")
    assert linux.corrwait(there, "--as", other, "--messages")["messages"][-1]["text"] == "café Köln"

    windows.python(SAVE, here, f"[10:02 {me}] saved")
    arrives(there, "saved\n")
    replace(there, content(there) + f"[10:03 {other}] saved there\n".encode())
    arrives(here, "saved there\n")

    for sharing in (0, 1):
        holder = hold(windows, here, sharing)
        append(there, f"[10:04 {other}] while held {sharing}\n")
        linux.settled(there)
        assert b"while held %d" % sharing not in content(here)
        holder.communicate()
        arrives(here, f"while held {sharing}\n")

    windows.kill()
    append(there, f"[10:05 {other}] while dead\n")
    windows.run("say", here, "--as", me, "back ✓")
    arrives(there, "back ✓\n")
    arrives(here, "while dead\n")

    data = b"\r\n\x1a\n" + random.Random(1).randbytes(300_000)
    for sender, receiver, name, source, target in [
        (windows, linux, me, here, there),
        (linux, windows, other, there, here),
    ]:
        sent = sender.folder / ("log.bin" if sender is windows else "a:b\\conin$.")
        sent.write_bytes(data + name.encode())
        sender.run("say", source, "--as", name, "see", "--attach", sent)
        arrives(target, f"{sent.stat().st_size:,} bytes")
        reader = other if name == me else me
        posted = receiver.corrwait(target, "--as", reader, "--messages")["messages"][-1]
        [got] = receiver.json("get", target, posted["id"], "-o", receiver.folder / "got")["files"]
        assert linux_path(got).read_bytes() == data + name.encode()

    assert sorted(content(here).splitlines()) == sorted(content(there).splitlines())
    assert len(set(content(here).splitlines())) == len(content(here).splitlines())
    # Wine keeps an access list as a mode.
    assert not windows.home.stat().st_mode & 0o007


def test_appends_of_four_processes_stay_whole(mixed):
    home = mixed.windows("w")
    (chat := home.folder / "chat.md").touch()
    code = """
import sys
from tailroom.platform import appending, disk
chat = disk.open_file(sys.argv[1], disk.APPENDING)
print("ready", flush=True)
sys.stdin.read(1)
for n in range(1000):
    appending.append(chat, f"[10:00 {sys.argv[2]}] {n}\\n".encode())
"""
    writers = [home.popen("-c", code, chat, name, program="python") for name in "abcd"]
    for each in writers:
        arrives(each.output, "ready")
    for each in writers:
        os.write(each.stdin.fileno(), b".")
    assert [each.communicate()[1] for each in writers] == [""] * 4
    expected = [f"[10:00 {name}] {n}".encode() for name in "abcd" for n in range(1000)]
    assert sorted(content(chat).split(b"\n")[:-1]) == sorted(expected)


def test_an_agent_joins_through_mcp_and_its_hook_hears_of_a_mention(mixed):
    home = mixed.windows("w", CLAUDE_CODE_SESSION_ID="one")
    (chat := home.folder / "my chat.md").touch()
    client = """
import asyncio, sys
from mcp import ClientSession, StdioServerParameters, stdio_client
async def main():
    import os
    server = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        for tool, args in ("join", {"room": sys.argv[2], "name": "ann"}), ("say", {"text": "ok ✓"}):
            result = await session.call_tool(tool, args)
            assert not result.is_error, result
asyncio.run(main())
"""
    home.python(client, home.bin / "tailroom.exe", chat)
    assert "ann] ok ✓\n".encode() in content(chat)
    append(chat, "[10:00 human] @ann 请 look\n")
    # As if installed for a user with a space in the name.
    (programs := home.folder / "Zoë Smith").mkdir()
    program = windows_path(shutil.copy(home.bin / "tailroom.exe", programs))
    home.cmd(f'"{program}" setup claude', env={"CLAUDE_CONFIG_DIR": windows_path(home.folder)})
    hooks = json.loads(content(home.folder / "settings.json"))["hooks"]
    assert "||" not in json.dumps(hooks)
    event = json.dumps({"session_id": "one", "hook_event_name": "UserPromptSubmit"})
    told = home.cmd(hooks["UserPromptSubmit"][0]["hooks"][0]["command"], input=event).stdout
    told = json.loads(told)["hookSpecificOutput"]["additionalContext"]
    assert "请 look" in told
    reply = told.partition("or run: ")[2].splitlines()[0]
    home.cmd("echo café| " + reply.replace("TEXT", "-"))
    assert "ann] café\n".encode() in content(chat)
    assert "请 look" in home.run("read", chat).stdout

    printed = home.run("sub", chat, "auth", "--as", "ann").stdout
    home.cmd(printed.splitlines()[-1].strip())
    assert b"a summary" in content(chat)


def test_the_service_brings_up_a_room_and_its_page(mixed):
    home = mixed.windows("100% sure")
    assert "for a device" in home.fails("host", "con.md")
    assert "allows no :" in home.fails("host", "ab:c.md")
    chat = home.host()
    script = home.json("service", "install")["file"]
    assert "\\Programs\\Startup\\" in script
    home.run("down")
    # What Windows does at a sign-in, where the variable is not set.
    home.cmd(f'"{script}"', env={"TAILROOM_HOME": ""})
    assert home.status(chat)["connected"]
    url = home.json("web", chat, "--no-open")["url"]
    assert b"<html" in fetch(home, url)
    origin, _, given = url.partition("/#invite=local.")
    secret, _, room = given.partition("&room=")
    for op, args in [
        ("enter", {"secret": secret}),
        ("post", {"room": room, "text": "from the page", "client_id": "one", "me": "human"}),
        ("page", {"room": room, "limit": 5}),
    ]:
        token = ["-H", f"Authorization: Bearer local.{'a' * 32}"]
        answer = fetch(home, f"{origin}/web/api/{op}", *token, "--json", json.dumps(args))
    assert b"from the page" in answer and b"from the page" in content(chat)
    assert home.json("service", "uninstall")["removed"]
    home.cmd(f'if exist "{script}" exit 1')


def test_a_chat_that_was_renamed_to_another_case_moves_with_its_access_list(mixed):
    home = mixed.windows("w")
    chat = home.host()
    home.run("allow", chat, "ann")
    chat = chat.rename(chat.with_name("Chat.md"))
    home.run("move", "chat", chat)
    [access_list] = home.folder.glob("*.access.json")
    assert b'"ann"' in content(access_list)
    assert not home.status(chat)["problem"]


def test_a_relay_serves_a_host_that_uses_tail_and_the_terminal_chat(mixed):
    server, home = mixed.windows("server"), mixed.windows("w")
    relay = server.popen("relay", "--listen", "127.0.0.1:0", "--json")
    arrives(relay.output, "}\n")
    chat = home.folder / "chat.md"
    home.run("host", chat, "--relay", json.loads(content(relay.output))["key"])
    append(chat, "[10:00 ann] first ✓\n")
    tail = home.popen("tail", chat)
    arrives(tail.output, "first ✓")

    import termios  # Windows collects this file too.

    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (30, 100))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    home.popen("chat", chat, **streams, start_new_session=True)
    shown = bytearray()

    def shows(text):
        while select.select([keyboard], [], [], 0)[0]:
            shown.extend(os.read(keyboard, 1 << 16))
        return text in shown

    until(lambda: shows(b"first"), lambda: shown[-2000:])
    os.write(keyboard, b"typed\r")
    until(lambda: shows(b"typed") and b"typed" in content(tail.output), lambda: shown[-2000:])
    # Neither of them, nor the bridge, keeps the file from an editor.
    home.python(SAVE, chat, "[10:01 ann] saved")
    until(lambda: shows(b"saved") and b"saved" in content(tail.output), lambda: shown[-2000:])
    home.settled(chat)
    os.close(keyboard)
    os.close(terminal)


def fetch(home, url, *options):
    command = [*home.prefix[:-1], "curl", "-sSfk", "--noproxy", "*", *options, url]
    return subprocess.run(command, capture_output=True, timeout=60).stdout


def test_the_portable_tests_pass(wine, tmp_path):
    passed, output = portable.run(wine, Path(tmp_path), portable.CHOSEN)
    assert passed, output
