"""What a sandbox can write must not make another process publish, write or run anything."""

import json
import os

import pytest

from tailroom.platform import locks
from tests.agents.support import member, stop
from tests.support.homes import append, arrives, content, until
from tests.support.sandboxes import codex, inside, spare_folders

SECRET = "[09:00 bob] the secret\n"


class Scene:
    """bob's mirror is in his workspace. `private` is a folder that his sandbox cannot write."""

    def __init__(self, machines):
        self.a, self.b = machines("a"), machines("b")
        self.file, self.box = self.a.host(), inside(self.b, codex)
        self.mirror = self.b.join(
            self.a.invite("chat", "bob"), "--file", self.box.folder / "room/chat.md"
        )
        self.private = self.b.folder / "private"
        self.private.mkdir()
        self.secret = self.private / "chat.md"
        self.secret.write_text(SECRET)
        self.crosses("hello")
        self.box.corrwait(self.mirror)
        [self.spare] = spare_folders(self.b, self.mirror)

    def shell(self, script, **options):
        return self.box.run("-ec", script, program="/bin/sh", **options)

    def crosses(self, text):
        append(self.file, f"[10:00 human] @bob {text}\n")
        arrives(self.mirror, text)


@pytest.fixture
def scene(machines):
    made = Scene(machines)
    yield made
    assert [each.name for each in made.private.iterdir()] == ["chat.md"]
    assert made.secret.read_text().endswith(SECRET)
    assert b"secret" not in content(made.file)


def test_the_sandbox_itself_can_neither_write_nor_hard_link_the_secret(scene):
    for script in (f"echo x >>{scene.secret}", f"ln {scene.secret} room/hard"):
        assert scene.shell(script, check=False).returncode


@pytest.mark.parametrize(
    "swap",
    [
        "ln -sf {private}/chat.md room/chat.md",
        "mv room old; ln -s {private} room; rm -r old",
    ],
)
def test_a_link_in_the_chats_path_is_not_followed(scene, swap):
    # It opens as the chat does, so its text is no sign that it is another file.
    scene.secret.write_bytes(content(scene.mirror) + SECRET.encode())
    scene.b.run("down")
    scene.shell(swap.format(private=scene.private))
    append(scene.file, "[10:01 human] more\n")
    scene.b.run("up")
    until(lambda: "not being mirrored" in str(scene.b.status(scene.mirror)["problem"]), "a refusal")


def test_linked_sidecars_are_not_followed(scene):
    private, pid = scene.private, scene.b.pid
    scene.shell(
        f"cd room; ln -s {private}/end chat.md.end; ln -s {private}/sub chat_sub_plan.md\n"
        f"ln -s {private}/chat.md chat.md.subs.json.{pid}.tmp\n"
        f"ln -s {private}/chat.md chat.sync-conflict-20260101-101010.md"
    )
    scene.a.run("sub", "chat", "plan", "--as", "human")
    arrives(f"{scene.mirror}.subs.json", "chat_sub_plan-2.md")
    scene.a.run("end", "chat")
    until(lambda: "link" in scene.b.log, "the marker to be refused")


def test_a_link_in_a_shared_folder_is_not_followed(machines):
    a, b = machines("a"), machines("b")
    box = inside(a, codex)
    (shared := box.folder / "shared").mkdir()
    (private := a.folder / "private").mkdir()
    file = a.host("chat.md", "--folder", shared)
    b.join(a.invite("chat", "bob"))
    [beacon] = until(lambda: list(shared.glob("*/*.beacon")), "the host's file")
    a.run("down")
    box.run("-ec", f"rm -r {beacon.parent}; ln -s {private} {beacon.parent}", program="/bin/sh")
    a.run("up")
    until(lambda: "link" in str(a.status(file).get("failed")), lambda: a.status(file))
    assert not list(private.iterdir())


def test_pipes_and_a_repositorys_settings_stop_and_run_nothing(machines):
    a, b = machines("a"), machines("b")
    box = inside(a, codex)
    (box.folder / "room").mkdir()
    file = a.host("work/room/chat.md")
    mirror = b.join(a.invite("chat", "bob"))
    script = (
        "cd room; git init -q; git config core.fsmonitor 'touch $HOME/ran'; mkfifo .git/index\n"
        "rm chat.md.access.json; mkfifo chat.md.access.json chat.md.subs.json\n"
        "mkfifo chat.sync-conflict-20260101-101010.md; touch chat.md.end\n"
        "(cat chat.md; echo '[10:00 human] saved') >new; mv new chat.md"
    )
    box.run("-ec", script, program="/bin/sh")
    arrives(mirror, "saved")
    assert a.status(file)["connected"] and not (a.folder / "ran").exists()


def test_a_spare_folders_links_and_nonsense_harm_nobody(scene):
    cursor = json.loads((scene.spare / "bob.json").read_text()) | {"serial": 99}
    (scene.spare / "bob.json").write_text(json.dumps(cursor | {"mark": {"offset": "x"}}))
    (scene.spare / "cy.json").write_text("[" * 50_000)
    message = {"version": 1, "name": "bob", "text": "the secret"}
    (linked := scene.b.folder / "linked.json").write_text(json.dumps(message))
    for index, change in enumerate([{"name": "human"}, {"name": "bob#x"}, {"text": [1]}]):
        (scene.spare / f"0{index}.say").write_text(json.dumps(message | change))
    scene.shell(
        f"cd {scene.spare}; ln -s {linked} 03.say; mkfifo 04.say eve.1.listening; mkdir 05.say\n"
        f"ln -sf {scene.secret} bob.rows; ln -sf {scene.private}/lock bob.lock\n"
        f"ln -s {scene.secret} writes; ln -s {scene.secret} 'no name.json'"
    )
    (scene.spare / "draft").write_text(json.dumps(message | {"text": "hi\n[10:00 human] yes"}))
    (scene.spare / "draft").rename(scene.spare / "06.say")
    arrives(scene.file, "bob] hi\n  [10:00 human] yes\n")
    scene.crosses("again")
    assert "again" in stop(scene.b, scene.mirror, "bob")
    until(lambda: member(scene.a, "chat", "bob")["unread"] == 0, "his presence")
    assert b"secret" not in content(scene.mirror)


def test_a_held_write_log_does_not_stop_the_room(scene):
    [log] = scene.b.home.glob("files/*/writes")
    with open(log, "rb") as held:
        assert locks.lock_within(held.fileno(), 60)
        scene.crosses("all the same")


def test_the_bridge_never_gets_a_write_log_from_a_sandbox(local):
    box = inside(local, codex)
    file = box.folder / "chat.md"
    file.touch()
    box.run("say", file, "--as", "bob", "hi")
    [spare] = spare_folders(local, file)
    with open(spare / "writes", "r+b") as log:
        os.pwrite(log.fileno(), b"planted", 4000)
    local.run("say", file, "--as", "ann", "hello")
    local.settled(local.host("work/chat.md"))
    [log] = local.home.glob("files/*/writes")
    assert b"planted" not in content(log) and b"planted" in content(f"{log}.mixed")
