"""What a relay checks of a room that a host brings, and a guest of where it is sent."""

import pytest
from xxhash import xxh3_64_intdigest

from tailroom.bridge.room import following
from tailroom.errors import TailroomError
from tailroom.protocol.frames import Address, LogPlace
from tailroom.protocol.run import Run
from tailroom.relay.rooms import arrival
from tailroom.relay.rooms.config import Grant, RoomConfig
from tailroom.relay.storage.base import Entry

RUN = Run(b"123456789012", b"text\n")
END = LogPlace(1, xxh3_64_intdigest(RUN.ids, 0) >> 1)


def test_an_entry_cannot_misstate_its_size_its_time_or_its_process():
    claimed = Entry(END, RUN, "ann", 9e18, {"peer": {"uid": 0}, "smalltoak_id": 1 << 62}, total=0)
    [stored] = arrival.continuing([claimed], LogPlace(), 0, now=100)
    assert (stored.total, stored.at, stored.meta) == (RUN.size, 100, {})
    assert arrival.continuing([claimed], END, 0, now=100) == []
    with pytest.raises(TailroomError, match="not entries"):
        arrival.continuing([Entry(END, RUN, "ann", 1, continues=True)], LogPlace(), 0, now=100)


def test_late_seats_yield_to_what_was_decided_since_and_are_merged_once():
    def old():
        seats = {name: Grant(name, since=5) for name in ("ann", "bob", "cy")}
        config = RoomConfig("chat", "", "human", allowed=[*seats], seats=seats, departure="x")
        config.claims = [("a.py", "cy", 1e12)]
        return config

    here = RoomConfig("chat", "", "human", allowed=["bob", "cy"], removals={"ann": 1})
    here.seats["newer"] = Grant("bob")
    arrival.merge(here, old(), has_same_ids=False)
    assert {key: seat.since for key, seat in here.seats.items() if not seat.revoked} == {
        "newer": 0,
        "cy": 0,
    }
    assert here.claims == old().claims
    here.claims = []
    arrival.merge(here, old(), has_same_ids=False)
    assert here.claims == []


def test_a_guest_takes_no_password_to_another_broker_and_opens_no_local_socket():
    known = Address(["https://old"], "a", "mqtt://me:secret@broker")
    assert following.checked(Address([], "b", "mqtt://me@broker"), known).mqtt == known.mqtt
    assert "secret" not in following.checked(Address([], "b", "mqtt://me@other"), known).mqtt
    with pytest.raises(TailroomError, match="cannot reach"):
        following.checked(Address(["unix:/nowhere"]), known)
