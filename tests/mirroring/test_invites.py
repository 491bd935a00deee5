"""What `invite` and `join` print, run as their reader would."""

import json
import subprocess

import pytest

from tailroom.platform import installation
from tests.support.homes import BIN, append, arrives
from tests.support.peers import program
from tests.support.relays import Api, RelayProcess


def commands(printed):
    return [line.strip() for line in printed.splitlines() if line.startswith("    ")]


def paste(home, command, **env):
    return subprocess.run(command, shell=True, env=home.env | env, capture_output=True, text=True)


@pytest.fixture
def curl():
    return program("curl")


def test_a_person_is_told_of_chat_and_web_and_an_agent_of_corrwait(machines):
    a, b = machines("a"), machines("b")
    a.host()
    join, *rest = commands(a.run("invite", "chat", "sam", "--human").stdout)
    assert rest == ["tailroom chat chat", "tailroom web chat"]
    chat, web = commands(paste(b, join).stdout)[1:]
    assert chat == "tailroom chat chat --as sam"
    assert "join chat as sam" in paste(b, f"{web} --no-open").stdout
    told = a.run("invite", "chat", "bob").stdout
    assert "corrwait FILE" in told and "tailroom web" not in told
    assert len(told.split()) < 80


def test_several_names_each_get_their_own_or_none_does(machines):
    a, b = machines("a"), machines("b")
    a.host()
    made = a.json("invite", "chat", "bob", "cy", "Bob")["invites"]
    assert [b.json("join", word)["name"] for word in made.values()] == ["bob", "cy"]
    assert a.run("invite", "chat", "di", "ed", "--web").stdout.count("Send this link") == 2
    tokens = a.json("invite", "chat", "ci", "cd", "--token")
    for bad in ("human", "no/good"):
        assert bad in a.fails("invite", "chat", "ci", bad, "--token")
    for name, token in tokens["tokens"].items():
        assert Api(tokens["url"], token).post("chat", "hi")["author"] == name


@pytest.mark.parametrize("relay", ["embedded", "standalone", "plain", "unix"])
def test_the_curl_commands_work_as_pasted(machines, curl, relay):
    a = machines("a")
    if relay == "embedded":
        file = a.host("my chat.md")
    else:
        options = {"listen": f"unix:{machines.folder}/s"} if relay == "unix" else {}
        args = ["--plain"] if relay == "plain" else []
        file = RelayProcess(machines("relay"), *args, **options).host(a)
    append(file, "[10:00 human] earlier\n")
    a.settled(file)
    post, wait, export = commands(a.run("invite", file, "ci", "--token").stdout)
    with subprocess.Popen(wait, shell=True, env=a.env, stdout=subprocess.PIPE) as waiting:
        assert paste(a, post).returncode == 0
        arrives(file, "ci] your message")
        append(file, "[10:01 human] answer\n")
        assert [each["text"] for each in json.load(waiting.stdout)["messages"]] == ["answer"]
    job = f"{export}; tailroom say {a.status(file)['room']} from a job"
    assert paste(machines("job"), job).returncode == 0
    arrives(file, "ci] from a job")
    a.run("deny", file, "ci")
    assert paste(a, post).returncode == 22


def test_curl_refuses_another_machine(machines, curl):
    a, stranger = machines("a"), machines("stranger")
    url = stranger.json("host", "chat.md", "--listen", "127.0.0.1:0")["url"]
    a.host("chat.md", "--advertise", url)
    done = paste(a, a.json("invite", "chat", "ci", "--token")["curl"]["post"])
    assert done.returncode == 90, done.stderr


@pytest.mark.parametrize("launcher", [{}, {"UV": "uv", "PATH": f"{BIN}:/usr/bin:/bin"}])
def test_join_prints_commands_that_run_when_none_is_on_the_path(machines, launcher):
    a, b = machines("a"), machines("b", PATH="/usr/bin:/bin")
    file = a.host()
    append(file, "[10:00 human] @bob hi\n")
    _, wait, say = commands(b.run("join", a.invite("chat", "bob"), env=launcher).stdout)
    assert "@bob hi" in paste(b, wait).stdout
    paste(b, say)
    arrives(file, "bob] your message")


@pytest.mark.parametrize(
    ("url", "shared"),
    [
        ("https://TOKEN@example.com/t.git", "https://example.com/t.git"),
        ("https://ann:p@ss@example.com:8443/t.git", "https://example.com:8443/t.git"),
        ("git@example.com:team/t.git", "ssh://git@example.com/team/t.git"),
        ("ssh://git:SECRET@example.com:22/t", "ssh://git@example.com:22/t"),
        ("https://example.com/t.whl?signature=SECRET", ""),
        ("/srv/t.git", ""),
        ("", ""),
    ],
)
def test_a_source_is_shared_without_its_secrets(url, shared):
    assert installation.shareable(url) == shared


def test_an_invite_says_where_this_copy_came_from(local):
    local.host()
    clone, record = local.folder / "a clone", local.folder / "site/tailroom-1.dist-info"
    record.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", clone], check=True)

    def told(**origin):
        (record / "direct_url.json").write_text(json.dumps(origin))
        return local.run("invite", "chat", "bob", env={"PYTHONPATH": str(record.parent)}).stdout

    url = "https://example.com/t.git"
    vcs = {"vcs": "git", "commit_id": "a" * 40}
    assert f"`pipx install git+{url}@{'a' * 12}`" in told(url=url, vcs_info=vcs)
    assert f"`pipx install '{clone}'` (a path on the host)" in told(url=clone.as_uri())
    subprocess.run(["git", "-C", clone, "remote", "add", "origin", url], check=True)
    assert f"`pipx install git+{url}`" in told(url=clone.as_uri())
    assert "install" not in told(url=(clone / "deleted").as_uri())
