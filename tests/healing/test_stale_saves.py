"""A buffer that is older than an edit, and saves at the top of a log."""

import pytest

from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.newest import newest
from tests.healing.test_every_view import LATER, OTHER, append, change, is_stored, machine, shows
from tests.healing.world import World

NEW = "[10:20 ann] the job is finished\n"
TITLE = "# Log\n\nNewest first.\n\n"
ENTRY = "## {1} — {0}\n\n**Task:** {2}\n**Status:** done\n**Next:** none\n\n".format


@pytest.fixture
def world(tmp_path):
    with World(tmp_path, ("ann", "bob", "cy")) as made:
        yield made


@pytest.fixture
def log(tmp_path):
    """Newest first, under a title."""
    with World(tmp_path, ("ann", "bob", "cy"), "## {time} — {name}") as made:
        old = (ENTRY("ann", f"2027-01-0{n}", f"step {'I' * n}") for n in (4, 3, 2, 1))
        append(made, "ann", TITLE + "".join(old), wait=40)
        yield made


def save(world, name, text, in_place=False):
    machine(world, name).save(text, in_place)
    world.pass_time(4)


def served(world):
    return "".join(each.raw + "\n" for each in world.messages())


def read(world, name, count=99):
    with ChatFile(str(machine(world, name).path)) as file:
        return [each.raw.strip() for each in newest(file, count, file.size)]


REDACTIONS = [
    ("[10:02 ann] the password is {} for the db\n", "REDACTED\n"),
    (
        "[10:02 ann] config:\n  HOST=db\n  KEY={}\n  PORT=1\n",
        "[10:02 ann] config:\n  HOST=db\n  PORT=1\n",
    ),
    ("[10:02 ann] the token is {} for now\n", "[10:02 ann] the token is $TOKEN for now\n"),
    ("[10:02 ann] log in with {} on the router\n", "[10:02 ann] log in with on the router\n"),
]


@pytest.mark.parametrize(("text", "redacted"), REDACTIONS)
@pytest.mark.parametrize("below", ["", OTHER], ids=["last", "inside"])
@pytest.mark.parametrize(
    ("secret", "meanwhile", "added"), [("swordfish", LATER, NEW), ("k3y9fw2q", "", "")]
)
def test_a_stale_save_undoes_no_redaction(world, text, redacted, below, secret, meanwhile, added):
    append(world, "cy", "[10:00 cy] first\n")
    append(world, "ann", text.format(secret))
    append(world, "cy", below)
    stale = machine(world, "ann").text
    change(world, "ann", text.format(secret), redacted)
    assert secret not in served(world)
    append(world, "cy", meanwhile)
    save(world, "ann", stale + added)
    assert secret not in served(world) and not is_stored(world, secret)
    assert all(each in served(world) for each in (redacted, meanwhile, added))
    assert machine(world, "ann").text.count("was not sent") == 1
    assert secret not in "".join(read(world, "ann"))


@pytest.mark.parametrize(("meanwhile", "added"), [(LATER, ""), ("", NEW)])
@pytest.mark.parametrize("new", ["at 17:00 to staging", "at 15:00 to staging\n  not to prod"])
def test_a_stale_save_undoes_no_correction(world, meanwhile, added, new):
    said = "[10:00 ann] @bob deploy the branch {}\n".format
    append(world, "ann", said("at 15:00 to staging"))
    append(world, "cy", OTHER)
    stale = machine(world, "ann").text
    change(world, "ann", "at 15:00 to staging", new)
    append(world, "cy", meanwhile)
    save(world, "ann", stale + added)
    # With nothing lost, a line that is gone may as well have been deleted.
    is_deleted = "\n" in new and not meanwhile
    assert said("at 15:00 to staging" if is_deleted else new) + OTHER in served(world)


@pytest.mark.parametrize(
    ("one", "other", "added"),
    [
        (
            "- [ ] move all the old tables to the new cluster",
            "- [x] move all the old tables to the new cluster",
            NEW,
        ),
        ("**Status:** running", "**Status:** blocked", NEW),
        (
            "we deploy the branch at 15:00 to staging",
            "we deploy the branch at 17:00 to staging",
            "",
        ),
    ],
)
def test_an_edit_can_be_taken_back(world, one, other, added):
    said = "[10:00 ann] the plan\n{}\n".format
    append(world, "ann", said(one))
    append(world, "cy", OTHER)
    change(world, "ann", one, other)
    save(world, "ann", said(one) + OTHER + added)
    shows(world, ("ann", said(one) + added), ("cy", OTHER))


@pytest.mark.parametrize("name", ["ann", "bob"])
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("below", ["", OTHER], ids=["last", "inside"])
@pytest.mark.parametrize("form", ["[10:02 {}] config:\n  KEY=swordfish\n", "KEY=swordfish\n"])
def test_a_stale_save_sends_no_forgotten_message(world, name, in_place, below, form):
    append(world, "cy", "[10:00 cy] first\n")
    append(world, name, secret := form.format(name))
    append(world, "cy", below)
    stale = machine(world, name).text
    machine(world, "ann").mirror.replica.forget(lambda _, line: b"swordfish" in line)
    machine(world, "ann").step()
    world.pass_time(4)
    change(world, name, secret, "")
    save(world, name, stale + (new := NEW.replace("ann", name)), in_place)
    assert "swordfish" not in served(world) and not is_stored(world, "swordfish")
    assert new in served(world) and "was not sent" in machine(world, name).text


def test_a_forgotten_message_can_be_sent_again_without_its_secret(world):
    said = "[10:02 ann] config:\n  HOST=db\n{}  PORT=1\n".format
    append(world, "ann", said("  KEY=swordfish\n"))
    machine(world, "ann").mirror.replica.forget(lambda _, line: b"swordfish" in line)
    append(world, "ann", said(""))
    assert served(world) == said("")


@pytest.mark.parametrize("is_still_there", [False, True])
def test_redacting_only_the_old_version_is_reported(world, is_still_there):
    append(world, "bob", "[10:00 bob] my token is swordfish for the regstry\n")
    append(world, "cy", OTHER)
    change(
        world, "bob", *(("regstry", "registry") if is_still_there else ("swordfish", "REDACTED"))
    )
    save(world, "ann", machine(world, "ann").text.replace("swordfish", "REDACTED", 1))
    assert ("was not sent" in machine(world, "ann").text) == is_still_there


def test_an_old_version_stays_hidden_without_the_marker(log):
    append(log, "bob", ENTRY("bob", "2027-01-05", "log in with swordfish"))
    append(log, "cy", ENTRY("cy", "2027-01-05", "index"))
    change(log, "bob", "swordfish", "REDACTED")
    before = read(log, "ann")
    [marker] = (line for line in machine(log, "ann").text.splitlines(True) if "⟨edited⟩" in line)
    change(log, "ann", marker, "")
    assert "swordfish" not in "".join(read(log, "ann")) and len(read(log, "ann")) == len(before)


def test_an_entry_that_a_stale_save_lost_is_not_taken_for_the_new_one(log):
    stale = machine(log, "ann").text
    tasks = "write the release notes", "upgrade postgres driver"
    for task in tasks:
        save(log, "ann", stale.replace(TITLE, TITLE + ENTRY("ann", "2027-01-05", task)))
    for text in (served(log), machine(log, "ann").text):
        assert [text.count(task) for task in tasks] == [1, 1]


def test_an_entry_is_restored_once_above_one_that_was_restored_before(log):
    stale = machine(log, "ann").text
    append(log, "bob", bobs := ENTRY("bob", "2027-01-05", "fix the login"))
    save(log, "ann", stale)
    save(log, "ann", stale := stale.replace(TITLE, TITLE + bobs))
    change(log, "ann", TITLE, TITLE + ENTRY("ann", "2027-01-06", "look at the logs"))
    save(log, "ann", stale)
    assert machine(log, "ann").text.count("look at the logs") == 1


@pytest.mark.parametrize("name", ["ann", "bob"])
def test_text_that_is_saved_under_an_empty_header_is_its_authors(log, name):
    change(log, name, TITLE, TITLE + (header := f"## 2027-01-05 — {name}\n\n"))
    change(log, name, header, header + "roll it out\n\n")
    for view in (log.messages(), *(each.messages() for each in log.machines)):
        [found] = (each for each in view if "roll it out" in each.raw)
        assert (found.author, found.edited, header in found.raw) == (name, False, True)


def test_read_shows_unsigned_text_at_the_top(log):
    top = ENTRY("ann", "2027-01-04", "step IIII")
    change(log, "ann", top, f"{top}Never mind that\n\n")
    assert read(log, "ann", 2) == [top.strip(), "Never mind that"]
    change(log, "ann", TITLE, f"{TITLE}Note: we are frozen\n\n")
    assert read(log, "ann", 1) == ["Note: we are frozen"]


def test_a_guest_reads_the_same_newest_entries(log):
    for n in range(5, 9):
        change(log, "ann", TITLE, TITLE + ENTRY("ann", f"2027-01-0{n}", f"job {'I' * n}"))
    assert read(log, "bob", 6) == read(log, "ann", 6)


def test_the_later_parts_of_a_forgotten_message_stay_out_too(world):
    parts = "[10:02 ann] the login is:\n", "password swordfish\n", "thanks\n"
    for part in parts:
        append(world, "ann", part, wait=0.5)
    machine(world, "ann").mirror.replica.forget(lambda _, line: b"swordfish" in line)
    for text in ("".join(parts), "thanks\n"):
        append(world, "ann", text)
    assert served(world) == "thanks\n"


@pytest.mark.parametrize("fuse", range(12))
def test_a_short_line_is_not_taken_for_its_twin_that_a_crash_left_unrestored(world, fuse):
    ann, ok = machine(world, "ann"), "[10:00 ann] ok\n"
    append(world, "ann", ok)
    append(world, "cy", OTHER)
    append(world, "ann", ok)
    append(world, "cy", LATER)
    ann.save(ok + OTHER)
    ann.fuse = fuse
    world.pass_time(4)
    ann.append(NEW + ok)
    ann.recover()
    world.pass_time(4)
    shows(world, ("cy", OTHER + LATER), ("ann", NEW + ok * 3))
