from tailroom.bridge.room.end_sync import EndSync
from tailroom.state.room_record import Record


def test_a_marker_that_is_removed_before_the_relay_has_answered_stays_away(tmp_path):
    marker, record = tmp_path / "chat.md.end", Record(str(tmp_path / "chat.md"), "chat", "u", "t")
    record.save()
    ending = EndSync(record)
    marker.touch()
    assert ending.settle(seen=True, there=False) is True
    marker.unlink()
    assert ending.settle(seen=False, there=True) is False
    assert ending.settle(seen=False, there=False) is None and not marker.exists()
    # When a guest ends the room, the marker is made.
    assert ending.settle(seen=False, there=True) is None and marker.exists()
