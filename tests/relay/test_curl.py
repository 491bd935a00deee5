"""What the reference and the errors tell a user of curl."""

import hashlib
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from blake3 import blake3

from tailroom.protocol import tokens
from tailroom.protocol.frames import Address
from tailroom.relay.rooms.forwarding import Forwarding

pytestmark = pytest.mark.outside
REFERENCE = Path(__file__).parents[2] / "docs/reference/api.md"


@pytest.fixture
def invited(local):
    local.host()
    return local.json("invite", "chat", "ci", "--token")


@pytest.fixture
def shell(local, invited):
    def run(script, **more):
        words = shlex.split(re.search(r"curl .*?/messages", json.dumps(invited["curl"]))[0])
        env = {"PATH": os.environ["PATH"], "AUTH": f"Authorization: Bearer {invited['token']}"}
        env |= {"PIN": words[words.index("--pinnedpubkey") + 1], **more}
        env["ROOM"] = words[-1].removesuffix("/messages")
        options = {"env": env, "cwd": local.folder, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-ec", script], timeout=60, **options)

    return run


def test_the_attachment_examples_work_on_a_default_relay(local, shell):
    (shot := local.folder / "shot.png").write_bytes(b"picture")
    script = re.search(r"## Attachments.*?```sh\n(.*?)```", REFERENCE.read_text(), re.S)[1]
    script = script.replace("-o shot.png", "-o got.png")
    done = shell(script, ID=f"{blake3(b'picture').hexdigest()}-7")
    assert json.loads(done.stdout or "{}").get("text", "").startswith("look"), done.stderr
    assert (local.folder / "got.png").read_bytes() == shot.read_bytes()

    put = 'curl -sS -k --pinnedpubkey "$PIN" -H "$AUTH" -T shot.png "$ROOM/attachments/$ID"'
    refused = json.loads(shell(put, ID=f"{hashlib.sha256(b'picture').hexdigest()}-7").stdout)
    assert refused["code"] == "bad_hash" and "b3sum" in refused["remedy"]


def test_a_moved_rooms_error_tells_how_to_pin_the_new_relay(local, invited, shell):
    def follow(fingerprint):
        holders = {tokens.digest("token"): "token"}
        told = Forwarding(Address([invited["url"]], fingerprint), holders, 0).told("uid", "token")
        shell(str(told).partition("matches: ")[2])
        return shell('curl -sS --fail -k --pinnedpubkey relay.pub -H "$AUTH" "$ROOM/messages"')

    assert follow("0" * 64).returncode
    assert "messages" in json.loads(follow(invited["environment"]["TAILROOM_FINGERPRINT"]).stdout)
