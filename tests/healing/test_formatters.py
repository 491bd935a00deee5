"""Edits and stale saves around a formatter, which indents what follows a list, among much else."""

import re

import pytest

from tests.healing.test_every_view import append, change, is_stored, machine
from tests.healing.test_stale_saves import read, save, served
from tests.healing.world import World

LIST = "[09:10 ann] done so far:\n- nested lists\n- the migration\n"
KEY, LAST = "[09:12 bob] use the key {} for staging\n".format, "[09:28 ann] export is slower\n"


@pytest.fixture
def empty(tmp_path):
    with World(tmp_path, ("ann", "bob", "cy")) as made:
        yield made


@pytest.fixture
def world(empty):
    append(empty, "ann", LIST)
    append(empty, "bob", KEY("k3y9fw2q"))
    return empty


def formatted(text):
    title, rest = text.split("\n", 1)
    return f"{title}\n\n" + re.sub(r"(?m)^\[", "  [", rest)


def run_formatter(world, name):
    save(world, name, formatted(machine(world, name).text))


def shown(world):
    views = [world.messages(), *(each.messages() for each in world.machines)]
    return [sorted((each.author, " ".join(each.text.split())) for each in view) for view in views]


def said(key):
    texts = ["done so far: - nested lists - the migration", "export is slower"]
    return [[*(("ann", each) for each in texts), ("bob", f"use the key {key} for staging")]] * 4


@pytest.mark.parametrize("name", ["ann", "bob"])
@pytest.mark.parametrize("is_one_save", [False, True])
@pytest.mark.parametrize("new", ["REDACTED", "from the vault"])
def test_an_indented_message_is_edited_as_its_authors(world, name, is_one_save, new):
    append(world, "ann", LAST)
    if is_one_save:
        save(world, name, formatted(machine(world, name).text).replace("k3y9fw2q", new))
    else:
        run_formatter(world, name)
        change(world, name, "k3y9fw2q", new)
    assert shown(world) == said(new)
    assert KEY(new) in served(world)
    assert not is_stored(world, "k3y9fw2q")


def test_the_last_message_is_edited_after_it_was_indented(world):
    append(world, "ann", LAST.replace("slower", "slow"))
    run_formatter(world, "ann")
    change(world, "ann", "slow", "slower")
    assert shown(world) == said("k3y9fw2q")


def test_an_indented_old_version_stays_hidden(world):
    append(world, "ann", LAST)
    change(world, "bob", "k3y9fw2q", "REDACTED")
    run_formatter(world, "ann")
    assert shown(world) == said("REDACTED")
    assert "k3y9fw2q" not in "".join(read(world, "ann"))


def test_an_indented_old_version_that_comes_back_does_not_cross(world):
    append(world, "ann", LAST)
    change(world, "bob", "k3y9fw2q", "REDACTED")
    whole = formatted(machine(world, "ann").text)
    machine(world, "ann").save(LIST)
    world.pass_time(0.1)
    save(world, "ann", whole)
    relay, (*anns, notice), *others = shown(world)
    assert [relay, anns, *others] == said("REDACTED")
    assert "was not sent" in notice[1]
    assert not is_stored(world, "k3y9fw2q")


def test_a_quoted_header_stays_part_of_its_message(world):
    quoting = "[09:13 ann] is this current?\n- as you said:\n  " + KEY("k3y9fw2q")
    append(world, "ann", LAST)
    change(world, "ann", LAST, quoting + LAST)
    change(world, "ann", "current?", "still current?")
    assert [each.author for each in world.messages()] == ["ann", "bob", "ann", "ann"]
    assert quoting.replace("current", "still current") in served(world)


def spaced(text):
    """Prettier's blank lines and list marks."""
    text = re.sub(r"(?m)^(#.*|[^*\n].*(?=\n\*))\n(?!\n)", r"\1\n\n", text)
    return text.replace("\n* ", "\n- ")


NOTES = (
    "# Handoff\n\n## State\nThe login page redirects in a loop.\n* the key is k3y9fw2q for now\n"
    "* the fix is on a branch\n\n## Next\n* rerun the suite\n\n## Questions\nDrop the old cookie?\n"
)


@pytest.mark.parametrize(
    ("old", "new"),
    [("k3y9fw2q", "REDACTED"), ("* the key is k3y9fw2q for now\n", ""), ("State", "Status")],
)
def test_a_section_that_is_formatted_as_it_is_edited_stays_whole(empty, old, new):
    append(empty, "ann", NOTES)
    save(empty, "ann", text := spaced(NOTES.replace(old, new)))
    assert served(empty).replace("\n* ", "\n- ").split() == text.split()


ENTRY = "[09:20 ann] staging is up:\n* the key is {} for now\n* please rerun the suite\n".format
WRAPPED = (
    "[09:20 ann] staging is up:\n\n- the key is\n  k3y9fw2q for now\n- please rerun the suite\n"
)


@pytest.mark.parametrize(
    ("stale", "new"),
    [
        (spaced(ENTRY("k3y9fw2q")), "REDACTED"),
        (spaced(ENTRY("k3y9fw2q")), "in the vault"),
        (WRAPPED, "REDACTED"),
    ],
)
def test_a_stale_save_that_is_formatted_brings_no_secret_back(empty, stale, new):
    append(empty, "ann", ENTRY("k3y9fw2q") + LAST)
    change(empty, "ann", "k3y9fw2q", new)
    save(empty, "ann", stale + LAST)
    assert served(empty) == ENTRY(new) + LAST
    assert not is_stored(empty, "k3y9fw2q")


def test_messages_that_were_run_together_and_redacted_are_hidden_in_other_files(empty):
    lines = ["[09:00 ann] starting now", "[09:05 joe] the key is k3y9fw2q", "[09:10 ann] the plan:"]
    append(empty, "ann", "\n".join([*lines, "* fix the login", LAST]))
    save(empty, "ann", "\n".join([" ".join(lines), "", "- fix the login", LAST]))
    change(empty, "ann", "k3y9fw2q", "REDACTED")
    wanted = " ".join([*lines, "* fix the login", LAST]).replace("k3y9fw2q", "REDACTED")
    assert " ".join(read(empty, "bob")).split() == wanted.split()


def test_a_renamed_file_that_is_formatted_and_comes_back_shows_the_edit_and_no_notice(empty):
    append(empty, "ann", ENTRY("k3y9fw2q") + LAST)
    change(empty, "ann", "k3y9fw2q", "REDACTED")
    bob = machine(empty, "bob")
    away = bob.path.rename(bob.path.with_name("team.md"))
    bob.step()
    empty.pass_time(15)
    away.write_text(spaced(away.read_text()))
    away.rename(bob.path)
    bob.append("")
    empty.pass_time(4)
    assert read(empty, "bob") == [spaced(ENTRY("REDACTED")).strip(), LAST.strip()]
