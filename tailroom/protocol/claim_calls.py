"""The calls about claims. relay/link/claim_calls.py answers them."""

from msgspec import Struct

from tailroom.claims import Row
from tailroom.protocol.calls import RelayCall


class ClaimReply(Struct):
    status: str
    # Their times are by the relay's clock, which now reads `now`.
    rows: list[Row]
    now: float
    # The number of the room's last line, once the claim's own is stored.
    head: int


class ChangeClaims(RelayCall[ClaimReply]):
    """Claims paths, or for 0 seconds releases them. The host may give any `name`."""

    name: str
    paths: list[str]
    seconds: float
