"""Who is allowed in a room, in a form that its host and its relay can both change and merge.

Each name has two numbers, which only rise: one with each denial by the host, made at any time, and
one with each that another owner makes on the relay. An allow stands only if it has seen both.
"""

from msgspec import Struct

from tailroom import names

# Stands for the seats under the room's owner's own name, which is never denied itself.
OWNERS_SEATS = "*"
# A room's setting. It rises when the list changes on the relay, so that the host fetches it.
DECISIONS = "decisions"
# Shown among the settings, so that every owner's machine holds a copy of `Access.vetoes`.
VETOES = "vetoes"
# Shown there too: the owners for whose denials a restored room waits.
AWAITED = "awaited"


class Access(Struct):
    allowed: list[str] = []
    denied: list[str] = []
    # Both by folded name.
    removals: dict[str, int] = {}
    vetoes: dict[str, int] = {}

    @property
    def admitted(self) -> set[str]:
        return set(map(names.fold, self.allowed))

    def denials(self, name: str) -> int:
        """It rises with each denial, so a seat that was granted at a lower number is void."""
        return sum(self._counts(names.fold(name)))

    def allowing(self, name: str) -> "Access":
        if names.fold(name) in self.admitted:
            return self
        allowed = sorted([*self.allowed, name])
        return Access(allowed, _without(self.denied, name), self.removals, self.vetoes)

    def vetoing(self, name: str) -> "Access":
        """A denial on the relay."""
        key = names.fold(name)
        denied = self.denied if key == OWNERS_SEATS else [*_without(self.denied, name), name]
        vetoes = self.vetoes | {key: self.vetoes.get(key, 0) + 1}
        return Access(_without(self.allowed, name), sorted(denied), self.removals, vetoes)

    def reminded(self, vetoes: dict[str, int]) -> "Access":
        """With those of the denials on the relay that it has lost."""
        spelled = {names.fold(name): name for name in (*self.allowed, *self.denied)}
        lost = {key: count for key, count in vetoes.items() if count > self.vetoes.get(key, 0)}
        denied = [spelled.get(key, key) for key in lost if key != OWNERS_SEATS]
        return Access([], denied, {}, lost).merged(self)

    def merged(self, other: "Access") -> "Access":
        """Neither order nor repetition changes who is allowed. Spellings are `other`'s."""
        result = Access(
            [], [], _highest(self.removals, other.removals), _highest(self.vetoes, other.vetoes)
        )
        allowed = {
            key: name
            for side in (self, other)
            for name in side.allowed
            if side._counts(key := names.fold(name)) == result._counts(key)
        }
        # A name that the host struck from its list by hand is not listed as denied.
        vetoed = [name for name in self.denied if names.fold(name) in self.vetoes]
        denied = {names.fold(name): name for name in (*vetoed, *other.denied)}
        result.allowed = sorted(allowed.values())
        result.denied = sorted(name for key, name in denied.items() if key not in allowed)
        return result

    def changes_since(self, earlier: "Access") -> dict[str, bool]:
        """The verdicts that bring a list from there to here."""
        before, now = earlier.admitted, self.admitted
        vetoed = [
            name
            for name in self.denied
            if self.vetoes.get(key := names.fold(name), 0) > earlier.vetoes.get(key, 0)
        ]
        out = [name for name in earlier.allowed if names.fold(name) not in now]
        new = [name for name in self.allowed if names.fold(name) not in before]
        return dict.fromkeys([*vetoed, *out], False) | dict.fromkeys(new, True)

    def _counts(self, key: str) -> tuple[int, int]:
        return self.removals.get(key, 0), self.vetoes.get(key, 0)


def awaiting(owners: list[str], room: str) -> str:
    return (
        "the relay was restored from a backup; guests get in once every owner has reconnected, and "
        f"it waits for {', '.join(owners)}. If that machine is gone, so are its denials since the "
        f"backup: the host denies again whoever in `tailroom who {room}` should be out, and then "
        f"runs `tailroom deny {room} {owners[0]}`"
    )


def _without(listed: list[str], name: str) -> list[str]:
    return [each for each in listed if names.fold(each) != names.fold(name)]


def _highest(one: dict[str, int], other: dict[str, int]) -> dict[str, int]:
    return one | {key: max(count, one.get(key, 0)) for key, count in other.items()}
