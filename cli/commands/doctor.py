"""`doctor`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import output
from tailroom.join import finding
from tailroom.join.doctor.report import findings


def doctor_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "room", nargs="?", metavar="ROOM", help="a room or any chat file (default: all rooms)"
    )


def doctor(args: Namespace) -> int:
    found = findings(finding.resolve(args.room) if args.room else None)
    listed = [{"room": room or None, **each._asdict()} for room in found for each in found[room]]
    problems = sum(not each["ok"] for each in listed)
    lines = []
    for room, each_finding in found.items():
        lines.append(room or "This machine")
        for check, ok, text, remedy in each_finding:
            lines.append(f"  {'ok  ' if ok else 'FAIL'} {check}: {text}")
            lines += [] if ok else [f"       mend: {remedy}"]
    lines.append(f"{problems} problem(s)." if problems else "All is well.")
    output.report(args, {"ok": not problems, "findings": listed}, "\n".join(lines))
    return 1 if problems else 0
