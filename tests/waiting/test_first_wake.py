"""What a name without a cursor is given."""

import pytest

from tests.support.homes import append, arrives, replace


def test_a_long_message_costs_the_first_batch_only_its_preview(local):
    chat = local.folder / "chat.md"
    log = "[10:01 ann] log\n" + "  a step took long\n" * 8000
    append(chat, f"[10:00 ann] @bob apply this\n{log}[10:02 ann] between\n{log}")
    woken = local.corrwait(chat, "--as", "bob")
    assert "apply this" in woken["newContent"] and "earlier" not in woken


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_nothing_that_came_after_a_join_is_history(machines, is_rewritten):
    a, b = machines("a"), machines("b")
    file = a.host()
    append(file, "[09:00 human] before\n" * 3)
    a.settled(file)
    mirror = b.join(a.invite("chat", "bob"))
    append(file, "".join(f"[10:00 human] {n} {'since ' * 100}\n" for n in range(60)))
    arrives(mirror, "] 59 since")
    if is_rewritten:
        b.run("down")
        replace(mirror, mirror.read_bytes().replace(b"[09:00 human] before\n", b""))
    woken = b.corrwait(mirror)
    assert "[10:00 human] 0 since" in woken["newContent"]
    assert woken.get("earlier", 0) == (0 if is_rewritten else 3) and woken["more"]
