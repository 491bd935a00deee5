"""The flags of `corrwait` and `hook`. They run on every agent turn, and argparse takes 5 ms."""

from tailroom.errors import TailroomError

# By name: what stands for its value in the help, which a switch has nothing for, and what it does.
# Parsing, the help and completion all read such a table. --help needs no entry.
Flags = dict[str, tuple[str, str]]


def spelled(flags: Flags) -> dict[str, str]:
    """Each flag as it is typed, and what it does."""
    return {f"--{name} {value}".strip(): about for name, (value, about) in flags.items()}


def split(program: str, argv: list[str], flags: Flags) -> tuple[dict[str, str], list[str]]:
    """The flags, by their names without dashes, and the other words."""
    valued = {name for name, (value, _) in flags.items() if value}
    switches = {*flags, "help"} - valued
    words, options, others = iter(argv), {}, list[str]()
    for word in words:
        flag, equals, value = word.removeprefix("--").partition("=")
        if word == "--":
            others += words
        elif not word.startswith("-"):
            others.append(word)
        elif (flag in switches and not equals) or word == "-h":
            options["help" if word == "-h" else flag] = ""
        elif flag not in valued:
            raise mistake(program, f"there is no {word}")
        elif (given := value if equals else next(words, None)) is None:
            raise mistake(program, f"{word} needs a value")
        else:
            options[flag] = given
    return options, others


def mistake(program: str, problem: str) -> TailroomError:
    return TailroomError(f"{problem}; see `{program} --help`", "usage")
