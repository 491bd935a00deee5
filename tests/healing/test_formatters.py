"""Prettier indents a line that follows a list, as if it went on with the last item."""

import re

import pytest

from tests.healing.test_every_view import append, change, is_stored, machine
from tests.healing.test_stale_saves import read, save, served
from tests.healing.world import World

LIST = "[09:10 ann] done so far:\n- nested lists\n- the migration\n"
KEY, LAST = "[09:12 bob] use the key {} for staging\n".format, "[09:28 ann] export is slower\n"


@pytest.fixture
def world(tmp_path):
    with World(tmp_path, ("ann", "bob", "cy")) as made:
        append(made, "ann", LIST)
        append(made, "bob", KEY("k3y9fw2q"))
        yield made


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
