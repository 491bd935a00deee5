"""Who holds which paths of a project, and the rules by which that changes. No I/O and no clock."""

from __future__ import annotations

import posixpath

from tailroom import names
from tailroom.chat import claim_lines
from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# A claim as it is stored and sent: its path, its holder, and when it ends.
Row = tuple[str, str, float]

USUAL_SECONDS, MAX_SECONDS = 1800, 86400
MAX_PATH, MAX_HELD, MAX_IN_ROOM = 1000, 200, 1000
GRANTED, RELEASED, REFUSED, UNCONFIRMED = "granted", "released", "refused", "unconfirmed"
EVERYTHING = "."


class Claim:
    """`path` is relative to the repository, and `until` is by this machine's clock."""

    def __init__(self, path: str, holder: str, until: float, confirmed: bool = True) -> None:
        self.path, self.holder, self.until, self.confirmed = path, holder, until, confirmed
        # One file has several spellings on a Mac, and a clone may be on one.
        self.key = "" if path == EVERYTHING else _folded(path) + "/"

    def __repr__(self) -> str:
        return f"Claim({self.path!r}, holder={self.holder!r})"

    @property
    def row(self) -> Row:
        return self.path, self.holder, self.until

    def is_of(self, name: str) -> bool:
        return names.fold(self.holder) == names.fold(name)

    def covers(self, other: Claim) -> bool:
        return other.key.startswith(self.key)

    def to_json(self, now: float) -> dict[str, object]:
        return {
            "path": self.path,
            "holder": self.holder,
            "seconds_left": round(max(0, self.until - now), 1),
            "confirmed": self.confirmed,
        }


def from_rows(rows: Iterable[Row], ahead: float = 0) -> list[Claim]:
    """`ahead` is how far the clock of the rows is ahead of this machine's."""
    return [Claim(path, holder, until - ahead) for path, holder, until in rows]


class ClaimRequest:
    """For 0 seconds, it is a release. A release of no paths is one of all the name's claims."""

    def __init__(self, name: str, paths: list[str], seconds: float) -> None:
        if not 0 <= seconds <= MAX_SECONDS:
            raise _bad_time()
        if seconds and not paths:
            raise TailroomError("there is nothing to claim; give a path", "bad_request")
        if len(paths) > MAX_HELD:
            raise _too_many()
        self.name, self.seconds = names.checked(name, instance=True), seconds
        self.paths = list(map(_checked, paths))


def lasting(seconds: float) -> float:
    """A claim's time, which must not be taken for a release."""
    if not seconds > 0:
        raise _bad_time()
    return seconds


class ClaimResult:
    """`claims` are those that were asked for or released or, if refused, those in the way."""

    def __init__(self, status: str, claims: list[Claim], line: str = "") -> None:
        self.status, self.claims = status, claims
        # What the chat is told. A renewal is no news.
        self.line = line
        self.warnings: list[str] = []

    def __repr__(self) -> str:
        return f"ClaimResult({self.status!r}, {self.claims!r})"

    def __bool__(self) -> bool:
        return self.granted

    @property
    def granted(self) -> bool:
        return self.status in (GRANTED, RELEASED)

    @property
    def holder(self) -> str | None:
        """Who is in the way."""
        return self.claims[0].holder if self.status == REFUSED else None

    def to_json(self, now: float) -> dict[str, object]:
        listed = [claim.to_json(now) for claim in self.claims]
        return {
            "granted": self.granted,
            "status": self.status,
            "holder": self.holder,
            "claims": listed,
        }


class ClaimTable:
    """A room's claims that have not expired by `now`."""

    def __init__(self, claims: Iterable[Claim], now: float) -> None:
        self.claims, self._now = [claim for claim in claims if claim.until > now], now

    @property
    def rows(self) -> list[Row]:
        return [claim.row for claim in self.claims]

    def against(self, name: str, paths: Iterable[str]) -> list[Claim]:
        """Others' claims on any of the paths, on a folder above, or on something inside."""
        wanted = [Claim(path, name, 0) for path in paths]
        return [
            claim
            for claim in self.claims
            if not claim.is_of(name) and any(claim.covers(w) or w.covers(claim) for w in wanted)
        ]

    def apply(self, request: ClaimRequest, confirmed: bool = True) -> ClaimResult:
        """Takes all of the request or none."""
        if not request.seconds:
            return self._release(request)
        name, until = request.name, self._now + request.seconds
        if in_the_way := self.against(name, request.paths):
            return ClaimResult(REFUSED, in_the_way)
        asked = (Claim(path, name, until, confirmed) for path in request.paths)
        wanted = {claim.key: claim for claim in asked}
        kept = [claim for claim in self.claims if claim.key not in wanted]
        if sum(claim.is_of(name) for claim in kept) + len(wanted) > MAX_HELD:
            raise _too_many()
        if len(kept) + len(wanted) > MAX_IN_ROOM:
            raise TailroomError(
                f"a room holds at most {MAX_IN_ROOM} claims; claim folders, or wait", "too_many"
            )
        held = {claim.key for claim in self.claims}
        new = [claim.path for key, claim in wanted.items() if key not in held]
        self.claims = sorted([*kept, *wanted.values()], key=lambda claim: claim.key)
        line = claim_lines.claimed(new, request.seconds) if new else ""
        return ClaimResult(GRANTED, list(wanted.values()), line)

    def _release(self, request: ClaimRequest) -> ClaimResult:
        given = [Claim(path, request.name, 0) for path in request.paths or [EVERYTHING]]
        own = [claim for claim in self.claims if claim.is_of(request.name)]
        freed = [claim for claim in own if any(each.covers(claim) for each in given)]
        if not freed and (theirs := self.against(request.name, request.paths)):
            return ClaimResult(REFUSED, theirs)
        self.claims = [claim for claim in self.claims if claim not in freed]
        line = claim_lines.released([claim.path for claim in freed]) if freed else ""
        return ClaimResult(RELEASED, freed, line)


def _checked(given: str) -> str:
    path = posixpath.normpath(given)
    if not given or len(given.encode(errors="replace")) > MAX_PATH:
        problem = f"a path has 1 to {MAX_PATH} bytes; give a file or a folder"
    elif not "".join(c for c in path if c < "\xa0" or "\ud800" <= c < "\ue000").isprintable():
        problem = f"{given!r} is not printable text; claim its folder"
    elif path.partition("/")[0] in ("", ".."):
        problem = f"{given} is not inside the repository; give it from the repository's top"
    elif "*" in path:
        problem = f"{given} is a pattern; name the files, or their folder"
    else:
        return path
    raise TailroomError(problem, "bad_request")


def _folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    import unicodedata

    return unicodedata.normalize("NFC", path).casefold()


def _bad_time() -> TailroomError:
    return TailroomError(
        f"a claim lasts more than 0 seconds and at most {MAX_SECONDS // 3600} hours; claim the "
        "path again to renew it",
        "bad_request",
    )


def _too_many() -> TailroomError:
    return TailroomError(f"a name holds at most {MAX_HELD} claims; claim their folder", "too_many")
