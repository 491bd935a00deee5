"""Every call that a relay answers. Their types are in tailroom/protocol/calls.py."""

from tailroom.protocol.rpc import Dispatcher
from tailroom.relay.link import (
    claim_calls,
    file_calls,
    message_calls,
    move_calls,
    room_calls,
    seat_calls,
    subroom_calls,
)
from tailroom.relay.mqtt import calls as mqtt_calls
from tailroom.relay.smalltoak import calls as smalltoak_calls

CALLS = Dispatcher(
    *room_calls.HANDLERS,
    *seat_calls.HANDLERS,
    *subroom_calls.HANDLERS,
    *message_calls.HANDLERS,
    *move_calls.HANDLERS,
    *file_calls.HANDLERS,
    *claim_calls.HANDLERS,
    *mqtt_calls.HANDLERS,
    *smalltoak_calls.HANDLERS,
)
