"""Playing a runtime's part."""

import contextlib
import json
import subprocess

from mcp import Client, StdioServerParameters

from tests.support.homes import BIN, until


def chat_in(home, text="", name="chat.md"):
    file = home.folder / name
    file.write_text(text)
    return file


def fire(home, event, *args, env=None, **fields):
    """Runs a hook, and returns the text that it feeds back, or None."""
    done = home.run("hook", event, *args, input=json.dumps({"session_id": "s", **fields}), env=env)
    assert not done.stderr, done.stderr
    if not done.stdout:
        return None
    answer = json.loads(done.stdout)
    return answer.get("reason") or answer.get("hookSpecificOutput", answer)["additionalContext"]


def stop(home, file, name, *args, **fields):
    return fire(home, "stop", "--room", file, "--as", name, *args, **fields)


def member(home, room, name):
    found = [each for each in home.json("who", room)["members"] if each["name"] == name]
    return found[0] if found else {}


def start_idle(home, file, name):
    """Starts `hook idle`, and returns once it listens."""
    waiter = home.popen("hook", "idle", "--room", file, "--as", name, stdin=subprocess.DEVNULL)
    until(lambda: member(home, file, name).get("listening"), "the waiter")
    return waiter


def fake_program(folder, name, exit_code=0):
    """A stand-in that records its arguments. Returns a function that gives its calls."""
    folder.mkdir(exist_ok=True)
    log = folder / f"{name}.calls"
    log.touch()
    (folder / name).write_text(
        f"#!{BIN}/python\nimport json, sys\n"
        f"print(json.dumps(sys.argv[1:]), file=open({str(log)!r}, 'a'), flush=True)\n"
        f"sys.exit({exit_code})\n"
    )
    (folder / name).chmod(0o755)
    return lambda: [json.loads(line) for line in log.read_text().split("\n")[:-1]]


@contextlib.asynccontextmanager
async def mcp(home, *args, **env):
    """The SDK's client, as a function from a tool and its arguments to the result's text."""
    server = StdioServerParameters(
        command=str(BIN / "tailroom"), args=["mcp", *args], env=home.env | env, cwd=home.folder
    )
    async with Client(server) as client:

        async def call(tool, meta=None, fails=False, **arguments):
            result = await client.call_tool(tool, arguments, meta=meta)
            assert result.is_error == fails, result
            return result.content[0].text

        call.client = client
        yield call
