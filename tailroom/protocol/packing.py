"""A page of lines at a third of its size. Each is packed alone, so no size tells of another."""

import zstandard
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from tailroom.chat import grammar
from tailroom.errors import TailroomError
from tailroom.protocol import frames, lineid
from tailroom.protocol.run import Run

_LEVEL = 6
# Fewer bytes than these go in one packet anyway.
_LEAST = 1 << 10


def pack(frame: frames.Frame) -> frames.Frame:
    """Any other frame stays as it is, and so no credential is ever compressed."""
    if not isinstance(frame, frames.Page) or sum(run.size for run in frame.runs) < _LEAST:
        return frame
    runs = [_toggle_ids(run, is_masked=False) for run in frame.runs]
    page = zstandard.compress(frames.encode(replace(frame, runs=runs)), _LEVEL)
    return frames.Packed(page, _check(frame.runs))


def unpack(packed: frames.Packed, limit: int) -> frames.Page:
    """Refuses a page of more than `limit` bytes before it expands any of it."""
    try:
        if not 0 < zstandard.frame_content_size(packed.page) <= limit:
            raise _invalid(f"it must state a size of at most {limit:,} bytes")
        frame = frames.decode(zstandard.decompress(packed.page))
    except zstandard.ZstdError as error:
        raise _invalid(str(error)) from None
    if not isinstance(frame, frames.Page):
        raise _invalid("it holds no lines")
    frame.runs = [_toggle_ids(run, is_masked=True) for run in frame.runs]
    if _check(frame.runs) != packed.check:
        raise _invalid("its ids do not derive as they did for the sender")
    return frame


def _toggle_ids(run: Run, is_masked: bool) -> Run:
    ids = lineid.mask(run.ids, grammar.split(run.text), run.roles, run.by, is_masked)
    return replace(run, ids=ids)


def _check(runs: list[Run]) -> int:
    return xxh3_64_intdigest(b"".join([run.ids for run in runs])) >> 1


def _invalid(why: str) -> TailroomError:
    return TailroomError(f"the peer sent a packed page that is not valid: {why}", "bad_frame")
