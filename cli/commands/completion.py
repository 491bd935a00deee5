"""`completion`. The scripts know no command: at each Tab they ask cli/completer.py."""

from argparse import ArgumentParser, Namespace

from argcomplete.shell_integration import shellcode

_SHELLS = ("bash", "zsh", "fish")


def completion_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", metavar="SHELL", choices=_SHELLS, help=", ".join(_SHELLS))


def completion(args: Namespace) -> None:
    print(shellcode(["tailroom", "corrwait"], False, args.shell, argcomplete_script="tailroom"))
