"""Every call that a relay answers. Their types are in tailroom/protocol/."""

from tailroom.protocol import calls
from tailroom.protocol import file_calls as files
from tailroom.protocol import move_calls as moves
from tailroom.protocol.claim_calls import ChangeClaims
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
    calls.Create.handled_by(room_calls.create),
    calls.Delete.handled_by(room_calls.delete),
    calls.End.handled_by(room_calls.end),
    calls.Settings.handled_by(room_calls.settings),
    calls.Card.handled_by(room_calls.card),
    calls.Policy.handled_by(seat_calls.policy),
    calls.Decide.handled_by(seat_calls.decide),
    calls.Remind.handled_by(seat_calls.remind),
    calls.Invite.handled_by(seat_calls.invite),
    calls.DescribeApi.handled_by(seat_calls.describe_api),
    calls.Redeem.handled_by(seat_calls.redeem),
    calls.Leave.handled_by(seat_calls.leave),
    calls.CreateSub.handled_by(subroom_calls.create_sub),
    calls.AnnounceSub.handled_by(subroom_calls.announce_sub),
    calls.Positions.handled_by(message_calls.positions),
    calls.Messages.handled_by(message_calls.messages),
    calls.OneMessage.handled_by(message_calls.one_message),
    calls.Numbers.handled_by(message_calls.numbers),
    calls.Post.handled_by(message_calls.post),
    moves.Depart.handled_by(move_calls.depart),
    moves.ExportLines.handled_by(move_calls.export_lines),
    moves.ImportLines.handled_by(move_calls.import_lines),
    moves.ExportRoom.handled_by(move_calls.export_room),
    moves.ImportRoom.handled_by(move_calls.import_room),
    moves.Holders.handled_by(move_calls.holders),
    moves.Forward.handled_by(move_calls.forward),
    moves.Whereabouts.handled_by(move_calls.whereabouts),
    files.Holdings.handled_by(file_calls.holdings),
    files.CheckSpace.handled_by(file_calls.check_space),
    files.OfferFile.handled_by(file_calls.offer),
    files.PutPiece.handled_by(file_calls.put),
    files.GetPiece.handled_by(file_calls.get),
    ChangeClaims.handled_by(claim_calls.change_claims),
    calls.PlainTopic.handled_by(mqtt_calls.plain_topic),
    calls.Smalltoak.handled_by(smalltoak_calls.smalltoak),
)
