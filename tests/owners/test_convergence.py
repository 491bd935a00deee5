"""A host that is often away and an owner on the relay, against a model of who has seen what."""

import random

from tailroom.errors import TailroomError
from tailroom.protocol.access import Access
from tailroom.relay.rooms.config import Grant, RoomConfig
from tailroom.state import host_access
from tailroom.state.room_record import Record

NAMES = ["ann", "bob", "cy"]


class History:
    """Each side knows a set of decisions. An allow counts if it was made in view of all denials."""

    def __init__(self):
        self.decisions, self.known = [], {"host": set(), "relay": set()}

    def decide(self, side, name, allowed):
        self.decisions.append((name, allowed, self.denials(side, name)))
        self.known[side].add(len(self.decisions) - 1)

    def denials(self, side, name):
        return {n for n in self.known[side] if self.decisions[n][:2] == (name, False)}

    def admitted(self, side):
        return {
            name
            for name, allowed, seen in map(self.decisions.__getitem__, self.known[side])
            if allowed and seen == self.denials(side, name)
        }


class World:
    def __init__(self):
        self.record, self.listed = Record.of({"file": "chat.md", "label": "chat"}), {}
        self.config, self.history = RoomConfig("chat", ".md", "human"), History()
        # Policies and their answers, which may come late, twice or never.
        self.sent, self.answers, self.seats = [], [], {}

    def on_host(self, name, allowed, now):
        self.listed[name] = allowed
        self.record.note(self.listed, now, again=() if allowed else [name])
        self.history.decide("host", name, allowed)

    def on_relay(self, name, allowed):
        if allowed or name in (*self.config.allowed, *self.config.denied):
            self.config.decide(name, allowed)
            self.history.decide("relay", name, allowed)

    def invite(self, name):
        grant = self.config.vouched(Grant(name, kind=str(len(self.seats))), None)
        self.history.decide("relay", name, True)
        self.config.seat(token := f"room.{len(self.seats)}", grant)
        self.seats[token] = name, self.history.denials("relay", name)

    def send(self):
        self.sent.append((host_access.of_record(self.record), set(self.history.known["host"])))

    def receive(self, access, known):
        self.history.known["relay"] |= known
        answer = self.config.apply_policy("human", access)
        self.answers.append((answer, set(self.history.known["relay"])))

    def take(self, access, known):
        merged, verdicts = host_access.news(self.record, access)
        self.listed |= verdicts
        self.record.adopt(self.listed, merged.removals, merged.vetoes)
        self.history.known["host"] |= known

    def holds(self, token):
        try:
            return bool(self.config.seat_for(token))
        except TailroomError:
            return False

    def check(self):
        assert set(self.record.admitted) == self.history.admitted("host")
        assert set(self.config.allowed) == self.history.admitted("relay")
        for token, (name, seen) in self.seats.items():
            assert self.holds(token) == (seen == self.history.denials("relay", name))


def test_both_sides_agree_with_the_model_at_each_step_and_with_each_other_at_the_end():
    for seed in range(400):
        rng, world = random.Random(seed), World()
        for _ in range(40):
            name, allowed = rng.choice(NAMES), rng.random() < 0.6
            match rng.randrange(7):
                case 0 | 1:  # Its clock may stand still, or go back.
                    world.on_host(name, allowed, rng.randrange(50))
                case 2:
                    world.on_relay(name, allowed)
                case 3:
                    world.invite(name)
                case 4:
                    world.send()
                case 5 if world.sent:
                    world.receive(*rng.choice(world.sent))
                case 6 if world.answers:
                    world.take(*rng.choice(world.answers))
            world.check()
        world.send()
        world.receive(*world.sent[-1])
        world.take(*world.answers[-1])
        world.check()
        assert world.record.admitted == world.config.allowed, seed


def test_a_home_from_a_backup_still_denies():
    config = RoomConfig("chat", ".md", "human")
    config.apply_policy("human", Access(["bob"], [], {"bob": 1000}))
    restored = Record.of({"file": "chat.md", "label": "chat", "admitted": ["bob"]})
    restored.note({"bob": False}, now=2000)
    assert config.apply_policy("human", host_access.of_record(restored)).allowed == []
