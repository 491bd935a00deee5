"""`doctor` names each problem, and the command that it gives mends it."""

import json
import re
import subprocess

from tests.support.homes import append, until


def problems(home, *args):
    done = home.run("doctor", *args, "--json", check=False)
    found = [each for each in json.loads(done.stdout)["findings"] if not each["ok"]]
    assert done.returncode == bool(found)
    return found


def mend(home, check, *args):
    finding = next(each for each in problems(home, *args) if each["check"] == check)
    command = re.search("`(.+?)`", finding["remedy"])[1]
    subprocess.run(command, shell=True, env=home.env, check=True, capture_output=True)
    until(lambda: not problems(home, *args), lambda: problems(home, *args))


def test_each_remedy_mends_its_finding(pair):
    a = pair.a
    assert problems(a) == problems(pair.b) == []
    a.run("down")
    assert [each["check"] for each in problems(pair.b)] == ["route"]
    mend(a, "process")
    (a.folder / "chat.md.access.json").write_text("{")
    mend(a, "access list")
    append(pair.file_a, b"\0\0[10:00 ann] after a hole\n")
    mend(a, "encoding")
    a.home.chmod(0o755)
    mend(a, "home")
    pair.flush()
    (a.home / "relay" / "identity.pem").write_text("damaged")
    mend(a, "certificate")
    until(lambda: "certificate" in [each["check"] for each in problems(pair.b)])


def test_a_damaged_record_does_not_look_like_no_room(local):
    file = local.host()
    local.run("down")
    [record] = local.home.glob("files/*/room.json")
    record.write_text("{")
    assert "damaged" in local.run("status").stdout
    assert "damaged" in local.corrwait(file, "--as", "human")["error"]
    assert [each["check"] for each in problems(local)] == ["records"]


def test_a_file_saved_as_utf_16_is_named_and_converted(local):
    file = local.folder / "it's a chat.md"
    file.write_text("[10:00 ann] héllo\n", "utf-16")
    mend(local, "encoding", file)
    assert file.read_text() == "[10:00 ann] héllo\n"
