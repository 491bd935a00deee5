"""The `tailroom` command."""

from __future__ import annotations

import gc
import os
import sys

from tailroom.cli import catalog
from tailroom.errors import TailroomError
from tailroom.platform import system


def run(argv: list[str]) -> int:
    name = argv[0] if argv else "--help"
    if name in ("-h", "--help", "help"):
        print(catalog.usage())
        return 0
    if name == "--version":
        from tailroom.version import RELEASE

        print("tailroom", ".".join(map(str, RELEASE)))
        return 0
    if name not in catalog.COMMANDS:
        from difflib import get_close_matches

        close = get_close_matches(name, catalog.COMMANDS, 1)
        hint = f"did you mean {close[0]}? " if close else ""
        raise TailroomError(f"there is no command {name!r}; {hint}see `tailroom --help`", "usage")
    module = catalog.module(name)
    if name == "hook":  # See cli/flags.py.
        return int(module.hook(argv[1:]))
    from tailroom.cli import arguments

    return int(getattr(module, name)(arguments.parse(name, argv[1:])) or 0)


def main() -> int:
    if "_ARGCOMPLETE" in os.environ:
        from tailroom.cli import completer

        completer.answer()
    if sys.argv[1:2] == ["relay"]:  # Before its imports, which would be done twice.
        from tailroom.platform import memory

        memory.restart_with_malloc()
    try:
        system.prepare_output()
        code = run(sys.argv[1:])
        if sys.stdout:
            sys.stdout.flush()
        # Spares the collections at exit, which are a tenth of a short command's time.
        gc.freeze()
        return code
    except BrokenPipeError:
        os._exit(0)
    except KeyboardInterrupt:
        return 130
    except (TailroomError, OSError) as error:
        from tailroom.cli import output

        output.fail(error)
        return 1
