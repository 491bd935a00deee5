from tailroom.join.agents.hooks import loop_guard
from tailroom.join.agents.hooks.hooks import Hook
from tests.agents.support import chat_in, stop
from tests.support.homes import append


def test_two_agents_pause_at_the_cap_until_a_person_speaks(local):
    file = chat_in(local, "[10:00 human] @ann go\n")
    assert local.json("guard", file, "--cap", 2)["cap"] == 2
    for _ in range(2):
        for name, other in (("ann", "bob"), ("bob", "ann")):
            assert stop(local, file, name)
            append(file, f"[10:01 {name}] @{other} your turn\n")
    local.run("say", file, "--as", "ann", "@bob posting still works")
    for name in ("ann", "bob", "ann"):
        assert stop(local, file, name) is None
    assert file.read_text().count("wakes are paused") == 1
    assert local.json("guard", file)["paused"] == ["ann", "bob"]
    append(file, "[10:05 human] carry on\n")
    assert "posting still works" in stop(local, file, "bob")


def wakes_in(file, turns, speaker="ann", before_each=lambda: None):
    answers = []
    for n in range(turns):
        before_each()
        append(file, f"[10:00 {speaker}] @bob step {n}\n")
        Hook({}, {"room": str(file), "as": "bob", "runtime": "pi"}).stop(answers.append)
    return len(answers)


def test_the_default_cap_counts_wakes_and_not_history(local):
    file = chat_in(local, "[09:00 ann] a\n[09:00 bob] b\n" * 500)
    assert wakes_in(file, loop_guard.DEFAULT_CAP + 5) == loop_guard.DEFAULT_CAP


def test_a_person_is_never_capped(local):
    assert wakes_in(chat_in(local), 60, "human") == 60


def test_work_that_rests_is_never_capped(local, monkeypatch):
    clock = [1e9]
    monkeypatch.setattr(loop_guard.time, "time", lambda: clock[-1])
    assert wakes_in(chat_in(local), 60, before_each=lambda: clock.append(clock[-1] + 4000)) == 60


def test_an_agent_that_owns_the_room_is_no_person(local):
    file = chat_in(local)
    local.run("allow", file, "bob", "--owner", "ann")
    assert wakes_in(file, 55) == 55
    Hook({}, {"room": str(file), "as": "ann", "runtime": "pi"}).stop(print)
    assert wakes_in(file, 55) < 55


def test_a_person_resumes_wakes_even_with_a_large_log_below(local):
    file = chat_in(local)
    assert wakes_in(file, loop_guard.DEFAULT_CAP + 1) == loop_guard.DEFAULT_CAP
    append(file, "[10:05 human] carry on\n[10:06 ann] log:\n" + f"  {'x' * 99}\n" * 9000)
    assert wakes_in(file, 1) == 1
