"""What readers on two machines are given."""

from tests.messages import shapes
from tests.support.homes import append, arrives, replace, until


def test_a_guest_answers_a_learned_log_and_wakes_only_whom_it_names(machines):
    a, b = machines("a"), machines("b")
    shape = next(iter(shapes.SHAPES))
    (a.folder / "chat.md").write_bytes(b"\n".join(shapes.log(shape)) + b"\n")
    file = a.host()
    for name in ("mira", "odile"):
        a.run("allow", "chat", name)
    mirror = b.join(a.invite("chat", "bob"))
    assert [m["author"] for m in b.json("read", "chat", "-n", 3)["messages"]] == [
        *("Bob", "Odile", "Mira")
    ]
    for home, name in ((a, "mira"), (a, "odile"), (b, "bob")):
        assert home.corrwait("chat", "--as", name, "--skip")["code"] == 0

    def look(home, name, *args):
        return home.corrwait("chat", "--as", name, "--timeout", 0, "--messages", *args)

    b.run("say", "chat", "@mira done\n\ntwo paragraphs")
    arrives(file, "two paragraphs")
    [message] = look(a, "mira", "--on-mention")["messages"]
    assert message == {
        "id": a.json("read", "chat", "-n", 1, "--ids")["messages"][0]["id"],
        "author": "Bob",
        "text": "@mira done\n\ntwo paragraphs",
        "files": [],
    }
    assert message["id"] and look(a, "odile", "--on-mention")["code"] == look(b, "bob")["code"] == 2

    old = file.read_text()
    replace(file, old.replace("the tests pass now", "the tests pass now, @bob", 1))
    arrives(mirror, "now, @bob")
    [edit] = look(b, "bob", "--on-mention")["messages"]
    assert (edit["author"], edit["edited"]) == ("Mira", True)
    assert look(a, "odile", "--on-mention")["code"] == 2


def test_the_hosts_bare_words_are_not_the_guests(pair):
    pair.b.corrwait("chat", "--skip")
    append(pair.file_b, "[10:00 bob] may I drop the table?\n")
    arrives(pair.file_a, "table?")
    append(pair.file_a, "yes, approved\n")
    given = pair.b.corrwait("chat", "--messages")["messages"]
    assert [(each["author"], each["text"]) for each in given] == [(None, "yes, approved")]
    for home in (pair.a, pair.b):
        assert home.run("read", "chat").stdout.endswith("table?\n⟨unsigned⟩\nyes, approved\n")
    append(pair.file_b, "/end\n")
    arrives(pair.file_a, "/end")
    assert pair.a.corrwait("chat", "--as", "human")["reason"] == "WAKE"
    append(pair.file_a, "/end\n")
    until(lambda: pair.b.corrwait("chat")["reason"] == "END")
