"""`interfaces`."""

from argparse import Namespace

from tailroom.cli import output
from tailroom.join.interfaces import detect, rank


def interfaces(args: Namespace) -> None:
    ranked = rank(detect())
    found = [
        {
            "interface": each.interface,
            "address": str(each.ip),
            "kind": each.kind,
            "up": each.up,
            "rank": place,
        }
        for each, place in ranked
    ]
    rows = [
        [str(place or "-"), str(each.ip), each.interface, each.kind + ("" if each.up else ", down")]
        for each, place in ranked
    ]
    table = output.table([["RANK", "ADDRESS", "INTERFACE", "KIND"], *rows])
    output.report(args, {"interfaces": found}, f"{table}\nInvites carry those that have a rank.")
