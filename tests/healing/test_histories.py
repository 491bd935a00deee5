"""Generated histories keep the promises, and the checks on them notice each planted fault."""

from collections import Counter

import pytest

from tailroom.bridge.mirror.reconcile import losses
from tailroom.bridge.mirror.remote_lines import Appendix
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.room.subscription import Subscription
from tailroom.join.inbox.inbox import Inbox
from tailroom.protocol.run import Run
from tailroom.relay.rooms import log
from tests.healing.history import EVENTS, History
from tests.healing.oracle import CHECKS, Broken

# The later ones each showed a fault once.
SEEDS = [*range(200), 228, 316, 427, 431, 440, 446, 451, 454, 494, 576, 605, 660, 735, 809, 819]
SEEDS += [669, 917, 934, 990, 1111, 1212, 1237, 1271]
SEEDS += [2081, 2088, 2113, 2247, 2273, 2285, 2371, 2543, 3010, 3249, 3255, 3354, 4016]
SEEDS += [3214, 4071, 4115, 4140, 4163, 4277, 5008, 5087, 5111, 5535, 5592, 6173, 7071, 7243, 7291]
SEEDS += [7353, 7361, 7473, 7971, 8316, 8453, 8541, 9001, 9115, 9279, 9294, 9301, 9491, 9751, 9886]
SEEDS += [9930, 9975, 9981, 10026, 10109, 10270, 10467, 10819, 11405, 12035, 13987, 14391]
SEEDS += [31907, 70645, 80276, 80966]


def run_histories(folder):
    tally = Counter()
    for seed in SEEDS:
        History(folder / str(seed), seed, tally).run()
    return tally


def test_every_history_keeps_the_promises(tmp_path):
    tally = run_histories(tmp_path)
    rare = {each: tally[each] for each in (*CHECKS, *EVENTS, "crashes", "stale saves")}
    assert {each: count for each, count in rare.items() if count < 20} == {}


def arrivals_are_reversed(receive):
    def faulty(replica, frame):
        frame.runs.reverse()
        receive(replica, frame)

    return faulty


def unacknowledged_lines_are_dropped(close):
    def faulty(subscription, replica):
        for rows in subscription._unacknowledged.values():
            replica.acknowledge(rows, {})
        close(subscription, replica)

    return faulty


def the_relay_keeps_repeats(_):
    return lambda run, known: run


def bare_text_loses_its_author(as_sent):
    def faulty(appendix, run, lines, cuts):
        for cut in cuts.values():
            cut.author = ""
        return as_sent(appendix, run, lines, cuts)

    return faulty


def a_reader_skips_a_rewritten_file(backlog):
    def faulty(inbox, file, peek):
        found = backlog(inbox, file, peek)
        if not found.only_grew:
            found.lines = lambda: iter(())
        return found

    return faulty


def messages_are_cut_after_their_header(add):
    def faulty(appendix, run):
        add(appendix, Run(run.ids, run.text, run.by, roles=run.roles.replace(b"HB", b"HS")))

    return faulty


def all_that_is_removed_comes_back(lost):
    return lambda pairing, _: lost(pairing, True)


def nothing_is_restored(_):
    return lambda *_: []


FAULTS = {
    "order": (Replica, "receive", arrivals_are_reversed),
    "loss": (Subscription, "close", unacknowledged_lines_are_dropped),
    "doubling": (log, "_news_in", the_relay_keeps_repeats),
    "author": (Appendix, "_as_sent", bare_text_loses_its_author),
    "cursor": (Inbox, "_backlog", a_reader_skips_a_rewritten_file),
    "restore": (losses, "lost", nothing_is_restored),
    "together": (Appendix, "add", messages_are_cut_after_their_header),
    "tidying": (losses, "lost", all_that_is_removed_comes_back),
}


@pytest.mark.parametrize("check", CHECKS)
def test_each_check_catches_a_planted_fault(tmp_path, monkeypatch, check):
    owner, name, fault = FAULTS[check]
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))

    def is_caught(seed):
        try:
            History(tmp_path / str(seed), seed, Counter()).run()
        except Broken as broken:
            return broken.check == check
        return False

    assert any(map(is_caught, SEEDS))
