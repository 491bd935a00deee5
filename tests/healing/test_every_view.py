"""After a save, the relay and each file show the same messages."""

import pytest

from tests.healing.world import World

OTHER, LATER = "[10:01 cy] meanwhile\n", "[10:09 cy] later\n"


@pytest.fixture
def world(tmp_path):
    with World(tmp_path, ("ann", "bob", "cy")) as made:
        yield made


def machine(world, name):
    return next(each for each in world.machines if each.name == name)


def append(world, name, text, wait=4):
    machine(world, name).append(text)
    world.pass_time(wait)


def change(world, name, old, new):
    saver = machine(world, name)
    assert old in saver.text
    saver.save(saver.text.replace(old, new))
    world.pass_time(4)


def views(world):
    """Each line with its author, as the relay and then each machine shows them."""
    found = [world.messages(), *(each.messages() for each in world.machines)]
    return [
        sorted((line, str(each.author)) for each in view for line in each.raw.split("\n") if line)
        for view in found
    ]


def shows(world, *messages):
    wanted = sorted((line, str(by)) for by, text in messages for line in text.split("\n") if line)
    assert views(world) == [wanted] * 4


def is_stored(world, secret):
    rows = (row for each in world.machines for row in each.mirror.replica.ledger.rows())
    return any(secret.encode() in row.run.text for row in rows)


@pytest.mark.parametrize("name", ["ann", "bob"])
def test_a_part_that_stands_below_anothers_message_is_redacted(world, name):
    head, part = f"[10:00 {name}] the login is:\n", "user admin\npassword {}\n".format
    append(world, name, head, wait=0.1)
    append(world, "cy", OTHER, wait=0.1)
    append(world, name, part("sk-live"))
    append(world, "cy", LATER)
    for old, new in [("sk-live", "REDACTED"), ("REDACTED", "REDACTED, and revoked")]:
        change(world, name, old, new)
        # It no longer stands with its header, and the host signs no text that has none.
        said = (name, head), (name if name == "bob" else None, part(new)), ("cy", OTHER + LATER)
        shows(world, *said)
    assert not is_stored(world, "sk-live")
    for each in world.machines:
        each.save(each.text.replace("\n", "\r\n", 1))
    world.pass_time(4)
    shows(world, *said)


@pytest.mark.parametrize("name", ["ann", "bob"])
def test_a_part_is_redacted_that_another_file_has_apart(world, name):
    head, part = f"[10:00 {name}] the login is:\n", "password {}\n".format
    append(world, name, head, wait=0.1)
    machine(world, name).is_slow = True
    append(world, "cy", OTHER, wait=0.1)
    append(world, name, part("sk-live"))
    machine(world, name).recover()
    append(world, "cy", LATER)
    change(world, name, "sk-live", "REDACTED")
    shows(world, (name, head + part("REDACTED")), ("cy", OTHER + LATER))


@pytest.mark.parametrize("header", ["[10:00 bob] ", ""])
def test_a_secret_is_redacted_after_a_formatter_has_joined_its_lines(world, header):
    append(world, "bob", f"{header}to log in to the staging box\nuse the key sk-live\ntoday\n")
    append(world, "cy", LATER)
    change(world, "bob", "box\nuse the key sk-live\n", "box use the key sk-live ")
    change(world, "bob", "sk-live", "REDACTED")
    said = f"{header}to log in to the staging box use the key REDACTED today\n"
    shows(world, ("bob", said), ("cy", LATER))
    assert not is_stored(world, "sk-live")


def test_lines_that_a_formatter_has_joined_are_all_restored(world):
    append(world, "bob", said := "[10:00 bob] we ship on monday\nif the tests pass\n")
    change(world, "ann", "monday\n", "monday ")
    change(world, "ann", machine(world, "ann").text, "")
    assert machine(world, "ann").text == said


def test_a_message_that_is_moved_and_redacted_at_once_leaves_the_room(world):
    secret = "[10:00 ann] to log in to the staging box, use the key {}\n".format
    long = "[10:01 ann] " + "a long message that stays where it is " * 3 + "\n"
    append(world, "ann", "[09:00 ann] first\n" + secret("sk-live") + long)
    append(world, "cy", LATER)
    change(world, "ann", secret("sk-live") + long, long + secret("REDACTED"))
    shows(world, ("ann", "[09:00 ann] first\n" + secret("REDACTED") + long), ("cy", LATER))


@pytest.mark.parametrize(
    ("name", "text", "more", "author"),
    [
        ("ann", "the plan", "  and the reason for it\n", "ann"),
        ("ann", "the plan:", "ship it\n", "ann"),
        ("ann", "the plan\n- build", "- ship\n", "ann"),
        ("ann", "shall I ship it?", "yes\n", None),
        ("bob", "the plan", "  and the reason for it\n", "bob"),
    ],
)
def test_a_line_is_put_at_the_end_of_a_message_from_that_machine(world, name, text, more, author):
    append(world, name, first := f"[10:00 {name}] {text}\n", wait=40)
    append(world, "cy", LATER)
    change(world, name, LATER, more + LATER)
    shows(world, (name, first), (author, more), ("cy", LATER))
    assert len(world.messages()) == (2 if author else 3)


@pytest.mark.parametrize("above", ["", "[09:00 ann] first\n"])
def test_what_is_left_of_a_message_keeps_its_author(world, above):
    head, rest = "[10:00 bob] the plan\n  build\n", "  test\n  ship\n"
    append(world, "ann", above)
    append(world, "bob", head + rest)
    append(world, "cy", LATER)
    change(world, "ann", head, "")
    said = sorted([("ann", above), ("bob", rest), ("cy", LATER)][not above :])
    assert [(each.author, each.raw + "\n") for each in machine(world, "ann").messages()] == said
    assert views(world)[0] == views(world)[2]


def test_an_edit_hides_no_entry_that_was_written_with_it(world):
    entries = ["ann> we ship the new build on {}\n", "ann> ok\n", "ann> the notes will follow\n"]
    append(world, "ann", "".join(entries).format("monday"))
    change(world, "cy", entries[1], "")
    change(world, "ann", "monday", "friday")
    assert views(world)[3] == sorted((each.format("friday")[:-1], "None") for each in entries[::2])
