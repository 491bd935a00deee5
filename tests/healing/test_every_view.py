"""After a save, the relay and each file show the same messages."""

import textwrap

import pytest

from tailroom.chat.interest import Interest
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.inbox import Inbox
from tailroom.join.inbox.newest import newest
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
        ("ann", "the plan\n**Next:** build", "**Blocked:** by the tests\n", "ann"),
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


def wrap(world, name, width):
    """As a formatter that wraps prose does: a paragraph is all between blank lines."""
    saver = machine(world, name)
    filled = (textwrap.fill(each, width) for each in saver.text.rstrip("\n").split("\n\n"))
    saver.save("\n\n".join(filled) + "\n")
    world.pass_time(4)


def relayed(world):
    return "".join(f"{each.raw}\n" for each in world.messages())


KEY = "[10:00 bob] to log in to the staging box from the office, use the key {}\n".format


@pytest.mark.parametrize("width", [30, 80, 1000])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_formatter_that_wraps_an_old_version_brings_no_secret_back(world, width, gap):
    append(world, "bob", KEY("sk-live") + gap)
    change(world, "bob", "sk-live", "REDACTED")
    append(world, "cy", LATER)
    before = relayed(world)
    wrap(world, "ann", width)
    assert relayed(world) == before


@pytest.mark.parametrize("width", [30, 60, 80])
@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("word", ["REDACTED", "sk-test"])
def test_a_message_is_edited_after_it_was_wrapped(world, width, gap, word):
    for text in ("[09:00 bob] first\n", KEY("sk-live"), "[10:05 bob] last\n"):
        append(world, "bob", text + gap)
    wrap(world, "bob", width)
    change(world, "bob", "sk-live", word)
    assert "sk-live" not in relayed(world)
    assert sorted(relayed(world).split()) == sorted(machine(world, "bob").text.split())


@pytest.mark.parametrize("below", ["", LATER])
@pytest.mark.parametrize("word", ["REDACTED", "sk-test"])
def test_a_message_is_edited_along_with_its_time(world, below, word):
    append(world, "bob", "[09:00 bob] first\n" + KEY("sk-live"))
    append(world, "cy", below)
    change(world, "bob", KEY("sk-live"), said := KEY(word).replace("10:00", "10:03"))
    assert ("sk-live" in relayed(world)) == (word == "sk-test" and not below)
    assert relayed(world).count(said) == 1


@pytest.mark.parametrize("below", ["", LATER])
def test_a_short_edit_is_undone_and_made_again(world, below):
    append(world, "bob", "[09:00 bob] first\n[10:00 bob] ship on monday\n")
    append(world, "cy", below)
    for old, new in [("monday", "friday"), ("friday", "monday"), ("monday", "friday")]:
        change(world, "bob", old, new)
        shows(world, ("bob", f"[09:00 bob] first\n[10:00 bob] ship on {new}\n"), ("cy", below))


def test_a_stale_buffer_shows_no_secret_again(world):
    append(world, "bob", KEY("sk-live"))
    append(world, "cy", LATER)
    change(world, "bob", "sk-live", "REDACTED")
    change(world, "bob", "REDACTED", "sk-live")
    assert "sk-live" not in relayed(world)
    *shown, notice = (each.raw + "\n" for each in machine(world, "bob").messages())
    assert shown == [LATER, KEY("REDACTED")] and "was not sent" in notice


@pytest.mark.parametrize(
    "tidy",
    [
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("[09:00 bob] first\n", ""),
        lambda text: LATER + text.replace(LATER, ""),
        lambda text: text.replace(KEY("sk-live"), "") + KEY("sk-live"),
        lambda text: "".join(each for each in text.splitlines(True) if "⟨edited⟩" not in each),
    ],
    ids=["spaced", "trimmed", "reordered", "moved below", "unmarked"],
)
def test_an_old_version_stays_hidden_in_a_file_that_is_tidied(world, tidy):
    append(world, "bob", "[09:00 bob] first\n" + KEY("sk-live"))
    append(world, "cy", LATER)
    change(world, "bob", "sk-live", "REDACTED")
    ann = machine(world, "ann")
    ann.save(tidy(ann.text))
    world.pass_time(4)
    assert "sk-live" not in relayed(world)
    assert [each.raw.strip() for each in ann.messages() if "staging" in each.raw] == [
        KEY("REDACTED").strip()
    ]


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_end_of_the_last_message_is_deleted(world, wrapped):
    said = "[10:00 bob] the login for the staging box is\nuser admin\n"
    append(world, "bob", said + "password sk-live\n")
    if wrapped:
        wrap(world, "bob", 55)
    change(world, "bob", "password sk-live\n", "")
    assert relayed(world).split() == machine(world, "bob").text.split() == said.split()


def test_a_header_is_marked_done(tmp_path):
    said = "### ann [2027-01-04 10:00]{}\n\nfix the parser\n\n".format
    with World(tmp_path, ("ann", "bob", "cy"), "### {name} [{time}]") as world:
        append(world, "ann", said(""))
        append(world, "bob", answer := "### bob [2027-01-04 10:05]\n\nok\n\n")
        change(world, "ann", said(""), said(" - DONE"))
        shows(world, ("ann", said(" - DONE")), ("bob", answer))


def test_a_guests_change_to_the_old_version_of_a_table_stays_with_it(world):
    append(world, "ann", "| task | owner |\n|---|---|\n| parser | - |\n| lexer | - |\n\n")
    append(world, "cy", LATER)
    change(world, "ann", "lexer | -", "lexer | ann")
    before = relayed(world)
    change(world, "bob", "parser | -", "parser | bob")
    assert relayed(world) == before
    assert "was not sent" in machine(world, "bob").text


@pytest.mark.parametrize("placeholder", ["REDACTED", "[redacted]", "_(message removed)_"])
@pytest.mark.parametrize("below", ["", LATER])
@pytest.mark.parametrize("name", ["ann", "bob"])
def test_a_message_is_redacted_with_its_header(world, name, below, placeholder):
    append(world, "cy", OTHER)
    append(world, name, secret := f"[10:02 {name}] the password is sk-live\n")
    append(world, "cy", below)
    change(world, name, secret, f"{placeholder}\n")
    assert not is_stored(world, "sk-live") and "sk-live" not in machine(world, name).text
    shows(world, ("cy", OTHER + below), (name if name == "bob" else None, placeholder))


def test_a_line_is_redacted_below_an_answer_that_was_put_into_its_message(world):
    append(world, "bob", "[10:00 bob] two things:\n1. May I drop it?\n2. Is sk-live valid?\n")
    append(world, "cy", LATER)
    change(world, "ann", "it?\n", "it?\n  > no\n")
    change(world, "ann", "sk-live", "REDACTED")
    assert not is_stored(world, "sk-live")
    for view in views(world):
        assert [line for line, _ in view if "valid" in line] == ["2. Is REDACTED valid?"]


@pytest.mark.parametrize("entry", ["- 2027-01-02 {} ann: {}\n", "[{} ann] {}\n"])
def test_a_stale_save_does_not_take_the_last_top_entry_for_its_own(world, entry):
    def log(*top):
        old = (entry.format(f"09:{n}0", f"nightly build {n} passed") for n in (2, 1))
        return "".join(["# Updates\n\n", *top, *old])

    said = "deployed the {} service to staging and all checks {}".format
    one = entry.format("09:40", said("billing", "passed"))
    two = entry.format("09:55", said("login", "failed"))
    for text in (log(), log(one), log(two)):
        machine(world, "ann").save(text)
        world.pass_time(4)
    for view in views(world):
        assert sorted(line for line, _ in view) == sorted(filter(None, log(one, two).split("\n")))


@pytest.mark.parametrize(
    "text",
    [
        "[10:00 ann] may I drop teh table?\n[10:01 ann] no\n[10:02 ann] restart?\n",
        "# Plan\n\n## Steps\n\n- check teh table\n- drop it\n\n## Log\n\nnothing yet\n",
    ],
)
def test_a_file_that_has_had_no_version_gets_the_newest_in_its_place(world, text):
    machine(world, "bob").kill()
    append(world, "ann", text)
    append(world, "cy", LATER)
    for old, new in [("teh", "the old"), ("the old", "the oldest")]:
        change(world, "ann", old, new)
    machine(world, "bob").recover()
    world.pass_time(4)
    assert machine(world, "bob").text == machine(world, "ann").text
    with ChatFile(str(machine(world, "cy").path)) as file:
        read = [line.text for each in newest(file, 20, file.size) for line in each.lines]
    assert [*filter(None, read)] == [*filter(None, machine(world, "ann").text.split("\n"))]


def woken(world, name, act):
    """What a reader of that name on bob's machine is woken with, by mentions alone."""
    inbox, given = Inbox(str(machine(world, "bob").path), Interest(name, on_mention=True)), []
    inbox.skip()
    act()
    inbox.take(lambda batch: given.append(batch.content if batch.wakes else None))
    return given[0]


@pytest.mark.parametrize("form", ["[10:00 bob] {}\n", "## @bob · 10:00\n\nDone:\n- {}\n\n"])
@pytest.mark.parametrize("is_down", [False, True], ids=["offline", "down"])
def test_an_edit_that_waited_does_not_undo_a_redaction(world, form, is_down):
    append(world, "bob", form.format("the key is sk-live for staging"))
    append(world, "cy", LATER)
    bob = machine(world, "bob")
    bob.is_cut_off = True
    bob.kill() if is_down else bob.disconnect()
    change(world, "ann", "sk-live", "REDACTED")
    change(world, "bob", "for staging", "for staging and prod")
    bob.recover()
    world.pass_time(4)
    assert "was not sent" in bob.text and not is_stored(world, "sk-live")
    found = [[each for each in view if each[1] != "tailroom"] for view in views(world)]
    assert found == [found[0]] * 4
    change(world, "ann", "for staging", "for good")
    assert all("for staging" not in str(view) and "for good" in str(view) for view in views(world))


def test_the_host_edits_what_a_guest_wrote_before_it_had_a_seat(world):
    said = "[10:00 bob] @cy the key is {} for staging\n".format
    append(world, "ann", said("sk-live") + LATER)
    change(world, "ann", "sk-live", "REDACTED")
    shows(world, ("bob", said("REDACTED")), ("cy", LATER))
    assert [each.edited for each in world.messages()] == [True, False]


@pytest.mark.parametrize("together", [False, True])
def test_a_message_that_is_edited_before_it_is_sent_keeps_its_place(world, together):
    steps = ["[10:00 bob] first back up teh table\n", "[10:01 bob] then drop it\n"]
    (bob := machine(world, "bob")).is_cut_off = True
    bob.disconnect()
    for write in ["".join(steps)] if together else steps:
        append(world, "bob", write)
    change(world, "bob", "teh", "the")
    bob.recover()
    world.pass_time(4)
    assert [each.text for each in machine(world, "cy").messages()] == [
        each.text for each in world.messages()
    ]
    assert machine(world, "ann").text == bob.text


@pytest.mark.parametrize("is_trimmed_first", [False, True])
@pytest.mark.parametrize(("name", "wakes"), [("bob", False), ("cy", True)])
def test_an_edit_whose_old_text_is_gone_wakes_only_a_new_mention(
    world, is_trimmed_first, name, wakes
):
    append(world, "ann", f"{OTHER}[10:02 ann] @bob please review teh patch today\n{LATER}")
    steps = [
        ("ann", "teh patch", "the patch with @cy"),
        ("bob", "[10:02 ann] @bob please review teh patch today\n", ""),
    ]
    given = woken(
        world,
        name,
        lambda: [change(world, *each) for each in steps[:: -1 if is_trimmed_first else 1]],
    )
    assert bool(given) == wakes
    assert machine(world, "bob").messages()[-1].edited


def test_a_corrected_name_is_an_edit_unless_a_stale_save_explains_it(world):
    said = "[10:00 {}] I will take the rest of the migration work\n".format
    append(world, "ann", OTHER + said("ann"))
    append(world, "cy", LATER)
    change(world, "ann", said("ann"), said("dee"))
    shows(world, ("dee", said("dee")), ("cy", OTHER + LATER))
    append(world, "ann", said("eve"))
    change(world, "ann", said("eve"), said("fay"))
    shows(world, *((name, said(name)) for name in ("dee", "eve", "fay")), ("cy", OTHER + LATER))


@pytest.mark.parametrize("name", ["ann", "bob"])
def test_an_edit_does_not_make_the_first_message_the_newest(world, name):
    progress = f"[10:00 {name}] the migration has done {{}} of the tables\n".format
    second = f"[10:00 {name}] and I will say when it is through\n"
    append(world, name, progress(3) + second)
    append(world, "cy", LATER)
    for old, new in [(3, 4), (4, 5)]:
        change(world, name, progress(old), progress(new))
    shows(world, (name, progress(5) + second), ("cy", LATER))
    change(world, name, progress(5), "")
    assert machine(world, name).text == second + LATER


def test_the_newest_entry_at_the_top_is_restored_though_the_next_was_edited(world):
    entry = "[10:0{0} ann] entry number {0} says {1} about the build\n".format
    ann = machine(world, "ann")
    append(world, "ann", entry(1, "little"))
    for n in (2, 3):
        change(world, "ann", ann.text, entry(n, "little") + ann.text)
    change(world, "ann", entry(2, "little"), entry(2, "much more"))
    change(world, "ann", entry(3, "little"), "")
    assert ann.text == entry(2, "much more") + entry(1, "little") + entry(3, "little")


@pytest.mark.parametrize("below", ["", "bob> ok\nbob> ok\n"])
def test_a_copy_with_both_versions_of_an_entry_with_no_header_adds_nothing(world, below):
    entry = "### Tuesday\n\nDone:\n- the {} of the tables are moved over\nNot done:\n- tests\n\n"
    append(world, "bob", entry.format("first") + below)
    append(world, "cy", "cy> good, and I will take the rest of them\n")
    change(world, "bob", "first", "largest")
    before, bob = views(world), machine(world, "bob")
    (bob.path.parent / ".stfolder").mkdir()
    bob.save(copy := machine(world, "ann").text)
    world.pass_time(4)
    assert (views(world), bob.text) == (before, copy)
