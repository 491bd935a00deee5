"""Through a broker, and through a shared folder."""

from tests.attachments.support import LARGE, attach, contents, copies, got, made
from tests.support.homes import arrives, until
from tests.support.networks import Gate, dead_url, on_folder, route_of
from tests.support.peers import mosquitto, syncthing
from tests.support.relays import Api


def hands_over(sender, file, name, receiver, mirror, reader):
    small, large = made(sender, f"{name}.png", 200_000), made(sender, f"{name}.bin", LARGE)
    woken = receiver.start_waiting(mirror, reader, "--messages")
    attach(sender, file, small, large, name=name)
    [message] = woken()["messages"]
    assert contents(message["files"][:1]) == contents([small])
    assert got(receiver, mirror, message["id"]) == contents([small, large])


def test_by_mqtt(machines):
    a, b = machines("a"), machines("b")
    with mosquitto(machines.folder) as port:
        file = a.host("chat.md", "--advertise", dead_url(), "--mqtt", f"mqtt://127.0.0.1:{port}")
        mirror = b.join(a.invite("chat", "bob"))
        route_of(b, mirror, "mqtt")
        hands_over(a, file, "human", b, mirror, "bob")
        hands_over(b, mirror, "bob", a, file, "human")


def test_by_a_folder_that_syncthing_carries(machines):
    a, b = machines("a"), machines("b")
    here, there = machines.folder / "one", machines.folder / "other"
    with Gate() as gate, syncthing(machines.folder, here, there):
        file, mirror = on_folder(gate, a, b, here, there)
        hands_over(a, file, "human", b, mirror, "bob")
        hands_over(b, mirror, "bob", a, file, "human")
        until(lambda: not list(here.glob("*/files/*")), "the folder to be cleared")

        # The host passes on to the relay what came by the folder.
        api = Api(f"https://127.0.0.1:{gate.target}", Api.invited(a, "chat", "job").token)
        large = api.messages("chat")[-1]["attachments"][1]
        with api.open("GET", f"/v1/rooms/chat/attachments/{large['id']}?wait=60") as response:
            assert [response.read()] == contents([b.folder / "bob.bin"])


def test_a_folder_gives_no_other_bytes_and_keeps_none_that_were_forgotten(machines):
    a, b = machines("a"), machines("b")
    (shared := machines.folder / "shared").mkdir()
    with Gate() as gate:
        file, mirror = on_folder(gate, a, b, shared)
        b.run("down")
        attach(a, file, kept := made(a, "kept"), name="human")
        attach(a, file, secret := made(a, "secret"), name="human")
        until(lambda: copies(shared, secret.read_bytes()))
        a.run("forget", "chat", "--match", "secret")
        until(lambda: not copies(shared, secret.read_bytes()), "it to leave the folder")

        a.run("down")
        [copy] = copies(shared, kept.read_bytes())
        copy.with_name("0" * 64 + copy.suffix).write_bytes(forged := b"x" * 2000)
        aside = copy.rename(machines.folder / "aside")
        b.run("up")
        arrives(mirror, "kept")
        assert "files" not in b.corrwait(mirror, "--peek")
        aside.rename(copy)
        assert got(b, mirror) == contents([kept]) and not copies(b.folder, forged)
