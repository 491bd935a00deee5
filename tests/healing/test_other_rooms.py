"""Long work on one large chat keeps no other room waiting."""

import pytest

from tests.support.homes import append, arrives, content, replace, until

# Holds a function up for as long as a file is there.
GATE = """
import asyncio, inspect, os, time
from tailroom.bridge.transport import link
from tailroom.{module} import {owner}

# Or a connection that is held up would be dropped, and the next one would bring the lines.
link._SILENCE = 3600
work = {owner}.{function}

def is_shut():
    return os.path.exists({gate!r}) and not open({gate!r} + ".reached", "w").close()

def held(*args):
    while is_shut():
        time.sleep(0.01)
    return work(*args)

async def held_task(*args):
    while is_shut():
        await asyncio.sleep(0.01)
    return await work(*args)

{owner}.{function} = held_task if inspect.iscoroutinefunction(work) else held
"""


@pytest.mark.parametrize(
    ("side", "module", "owner", "function"),
    [
        ("a", "bridge.mirror.reconcile", "planner", "plan"),
        ("a", "relay.rooms.log", "Log", "_forget"),
        ("b", "bridge.mirror.replica", "Replica", "erase"),
    ],
    ids=["a save", "an edit on the relay", "an edit that arrives"],
)
def test_another_room_goes_on_during(machines, tmp_path, side, module, owner, function):
    gate = tmp_path / "gate"
    code = GATE.format(module=module, owner=owner, function=function, gate=str(gate))
    (tmp_path / "sitecustomize.py").write_text(code)
    a, b = (machines(e, **{"PYTHONPATH": str(tmp_path)} if e == side else {}) for e in "ab")
    text = "".join(f"[10:00 ann] step {n} of the migration is done\n" for n in range(10_000))
    (a.folder / "large.md").write_text(text)
    large_a, small_a = a.host("large.md"), a.host("small.md")
    large_b, small_b = (b.join(a.invite(room, "bob")) for room in ("large", "small"))

    gate.touch()
    try:
        replace(large_a, text.replace("step 70 of the migration is done", "step 70 has failed"))
        until((tmp_path / "gate.reached").exists, "the long work to start")
        append(large_a, "[10:01 ann] first\n[10:02 ann] second\n")
        # More than one connection may have unwritten.
        for n in range(40):
            append(small_a, f"[10:01 ann] call {n}\n")
            arrives(small_b, f"[10:01 ann] call {n}\n")
    finally:
        gate.unlink()

    arrives(large_b, "[10:02 ann] second\n")
    added = content(large_b).decode().removeprefix(text).splitlines()
    assert [line for line in added if "⟨edited⟩" not in line] == [
        "[10:00 ann] step 70 has failed",
        "[10:01 ann] first",
        "[10:02 ann] second",
    ]
