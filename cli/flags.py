"""The flags of `corrwait` and `hook`. They run on every agent turn, and argparse takes 5 ms."""

from tailroom.errors import TailroomError


def split(
    program: str, argv: list[str], valued: tuple[str, ...], switches: tuple[str, ...]
) -> tuple[dict[str, str], list[str]]:
    """The flags, by their names without dashes, and the other words."""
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
