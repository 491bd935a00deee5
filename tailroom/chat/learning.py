"""Finding a log's own header: the start of a line that repeats with a time and a few names."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from tailroom.chat import grammar, times
from tailroom.chat.template import Template
from tailroom.errors import TailroomError

Head = re.Match[bytes]

_MIN_ENTRIES = 3
_MIN_OTHERS = 2
_MAX_NAMES = 40
# These bound the work on any input.
_WIDTH = 200
_MAX_LINES = 4000
_MAX_DATED = 300
_MAX_PROPOSERS = 60
_MAX_TRIED = 5

_MAY_BE_DATED = re.compile(
    rb"(?=[^ \t|])(?:\D{0,100}+\d{1,20}+){1,8}?"
    rb"(?:[-:/.]\d|(?:st|nd|rd|th)?,? (?:20\d\d|[A-S][a-u]{2}))"
)
_TIME = re.compile(times.SEARCH + r"(?: (?:[A-Z]{1,3}T|local)(?=[\])]))?")
_EMOJI = "[\u2300-\u2bff\ufe0f\u200d\U0001f000-\U0001faff]+"
_LINKING_WORD = r"(?i:from|by|at|on|to)\b(?![#'-])"
# The parts of a line whose time has been replaced with NUL.
_TOKEN = re.compile(
    r"(?P<time>\0)|(?P<note> ?\([^()\0]*\))"
    r"|(?P<to>(?P<arrow> ?(?:→|->|=>|➜|⇒) ?\[?(?i:to: ?)?| to )[@*]?(?:[\w#./+&@,-]| (?=[\w@+&]))*)"
    rf"|(?P<label>{_LINKING_WORD}|(?i:agent|author)(?=[*]*:))"
    rf"|(?:{_EMOJI} ?)?(?P<words>[^\W\d_](?:[\w#./&'-]| (?!{_LINKING_WORD})(?=[\w#/&]))*(?<!_))"
    rf"(?: {_EMOJI})?|(?P<emoji>{_EMOJI})|(?P<number>\d+)|(?P<sign>.)"
)
_END = re.compile(r"(?P<close>[\])*_`>]*(?::[*_]+)?)(?P<separator> ?(?:[:：|·•»–—]|--?(?= )))?")
# `Due: DATE` is a form's field, and `DATE, Version 1.2, @name` a release.
_NOT_A_HEADER = re.compile(r"^[^#]*\{name\}[* ]*[:：][* ]*\{time\}$|(?i:version|release)|\d\.[\d{]")

_AGENT = re.compile(
    r"claude|codex|gemini|gpt|copilot|cursor|kimi|grok|qwen|opus|sonnet|antigravity|human"
    r"|agent(?![a-z])|assistant|\buser\b|bot\b",
    re.I,
)
# What stands where a name could, in changelogs, notes, journals and the logs of programs.
_NOT_A_NAME = re.compile(
    r"(?:add(?:ed)?|chang(?:e[sd]?|elog)|fix(?:e[sd])?|(?:bug|hot)(?:fix(?:es)?)?|removed?|feat"
    r"|features?|deprecated|security|docs|chore|refactor|(?:un)?released?|version|rev(?:ision)?"
    r"|patch|minor|major|initial|new|updated?|created|modified|published|last|date|time|due|start"
    r"|started|end|finished|status|accepted|proposed|rejected|superseded|approved|draft|done|todo"
    r"|completed?|open|closed|resolved|decision|decided|adr|notes?|summary|plan|meeting|standup"
    r"|stand-up|sync|retro(?:spective)?|review|planning|minutes|agenda|daily|weekly|entry|session"
    r"|day|week|sprint|phase|step|task|round|run|wave|iteration|part|milestone|morning|afternoon"
    r"|evening|night|breakfast|lunch|dinner|break|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon"
    r"|tue|wed|thu|fri|sat|sun|trace|debug|info|notice|warn(?:ing)?|error|fatal|critical|log|ok"
    r"|pass(?:ed)?|fail(?:ed)?|success|stdout|stderr|kernel|systemd|server|db|database|cache|http|nginx|get|post|file|progress|claim|handoff|ack"
    r"|msg|message|reply|response|question|answer|request|from|to|by|on|at|the|utc|gmt|am)s?"
    r"(?: .*|[-#]?\d.*)?|v\d.*|.*\d\.\d+\.\d.*|.* (?:meeting|notes|release|update|review|sync)",
    re.I,
)
_OUTPUT = re.compile(
    rb"\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\[\d+\]:|<\S+@\S+>|HTTP/\d"
)
_OTHER_DOCUMENT = re.compile(
    rb"change ?log|changes|release|history|what's new|news|journal|diary|minutes|meeting|agenda"
    rb"|schedule|timeline|decision|\badr\b",
    re.I,
)
_CHAT_DOCUMENT = re.compile(rb"chat|comms|agent|conversation|hand-?off|messages", re.I)
_CLOCK = re.compile(rb"\d:\d")
_ARROW = re.compile("→|->|=>|➜|⇒".encode())
_MENTION = re.compile(rb"(?<![\w(\[])@[A-Za-z]")


@dataclass(frozen=True)
class Learned:
    template: Template
    names: list[str]  # The most frequent first.
    count: int
    # Further shapes in which the same writers head their entries.
    others: list[Template]

    @property
    def header(self) -> str:
        return "\n".join(each.text for each in (self.template, *self.others))


def learn(lines: list[bytes]) -> Learned | None:
    """The header of these lines, unless they are no chat or the built-in dialects read them."""
    lines = [line[:_WIDTH] for line in _both_ends(list(filter(bytes.strip, lines)), _MAX_LINES)]
    every_dated = list(filter(_MAY_BE_DATED.match, lines))
    dated = _both_ends(every_dated, _MAX_DATED)
    best, best_score = None, (0, False)
    for template in _candidates(dated):
        heads = _matches(template, dated)
        # A dated list inside the entries can be longer than the list of their headings.
        score = len(heads) * (3 if template.is_block else 1), len({h["learned"] for h in heads}) > 1
        if score > best_score and _is_chat(template, heads, dated, title=lines[0]):
            best, best_score = template, score
    if best is None:
        return None
    heads = _matches(best, every_dated)
    built_in = list(filter(_is_built_in, lines))
    if best.is_block:
        # Below a heading, `[A] text` is an item of a list.
        built_in = [line for line in built_in if grammar.of(best.text).match(line)]
    if len(built_in) >= len(heads) - len(_matches(best, built_in)):
        return None
    authors = _by_frequency(list(map(_author, heads)))
    return Learned(best, authors, len(heads), _others(best, authors, dated))


def _candidates(dated: list[bytes]) -> Iterator[Template]:
    proposers = dated[:: len(dated) // _MAX_PROPOSERS + 1]
    proposals = Counter(text for line in proposers for text in _proposals(line))
    for text, _ in proposals.most_common(_MAX_TRIED):
        try:
            template = Template(text)
            # A header that cannot be written is of no use to `say`.
            template.render("name", time.gmtime(0))
        except TailroomError:
            continue
        yield template


def _others(best: Template, authors: list[str], dated: list[bytes]) -> list[Template]:
    """Logs drift. An entry in a shape that is not read would be the previous writer's."""
    writers = {_first_word(author) for author in authors}
    # A deeper heading is a section of an entry, and so is a bold line below a heading.
    depth = len(best.text) - len(best.text.lstrip("#"))
    start = re.compile(rb"#{1,%d} " % depth if depth else rb"#+ |\*\*")
    is_read = grammar.of(best.text).match
    unread = [line for line in dated if start.match(line) and not is_read(line)]
    found = []
    for template in _candidates(unread) if len(unread) >= _MIN_OTHERS else ():
        heads = _matches(template, unread)
        by_writers = [head for head in heads if _first_word(_author(head)) in writers]
        if len(by_writers) >= _MIN_OTHERS and 2 * len(by_writers) > len(heads):
            found.append(template)
            taken = {head.string for head in heads}
            unread = [line for line in unread if line not in taken]
    return found


def _first_word(name: str) -> str:
    return name.split()[0].lower()


def _both_ends(lines: list[bytes], limit: int) -> list[bytes]:
    return lines if len(lines) <= limit else lines[: limit // 2] + lines[-limit // 2 :]


def _matches(template: Template, lines: list[bytes]) -> list[Head]:
    return list(filter(None, map(re.compile(template.pattern).match, lines)))


def _proposals(line: bytes) -> list[str]:
    """The templates that this line would fit, for each run of words that could be its name."""
    text = _TIME.sub("\0", " ".join(line.decode(errors="replace").split()), count=1)
    tokens = list(islice(_TOKEN.finditer(text), 24))
    kinds = [token.lastgroup for token in tokens]
    if "time" not in kinds:
        return []
    runs = [at for at, kind in enumerate(kinds) if kind in ("words", "label")][:4]
    labels = ("from", "by", "agent", "author")
    labelled = [at for before, at in pairwise(runs) if tokens[before][0].lower() in labels]
    addressees = [at for before, at in pairwise(runs) if tokens[before][0].lower() == "to"]
    found = []
    for at in labelled[:1] or runs:
        name = tokens[at]["words"]
        if not name or at in addressees or name.count(" ") > 3 or _is_label(name):
            continue
        last = max(at, kinds.index("time"))
        for later in range(last + 1, len(tokens)):
            if kinds[later] in ("note", "to"):
                last = later
            elif tokens[later][0] not in "])*_`>":
                break
        # A capital word or an emoji may be the same in every header, or vary.
        for varying in (False, True):
            parts = [_generalized(token, varying) for token in tokens[: last + 1]]
            parts[at] = "{name}"
            found.append(_ended("".join(parts), text[tokens[last].end() :]))
    return [text for text in dict.fromkeys(found) if not _NOT_A_HEADER.search(text)]


def _generalized(token: re.Match[str], varying: bool) -> str:
    match token.lastgroup:
        case "time" | "note" | "number":
            return f"{{{token.lastgroup}}}"
        case "to":
            return token["arrow"] + "{to}"
        case "emoji" if varying:
            return "{emoji}"
        case "words" if varying and re.fullmatch("[A-Z_/-]{3,}", token[0]):
            return "{tag}"
    return re.sub(r"\d+$", "{number}", token[0])


def _ended(head: str, rest: str) -> str:
    """A template's last signs, from the `rest` of its line. Any name can have a note."""
    end = _END.match(rest)
    assert end
    head = re.sub(r"(\{name\}[\])*_`>]*|\{to\})(?:\{note\})+", r"\1", head) + end["close"]
    if not end["separator"]:
        head = head.removesuffix("{note}")
    bold_and_inline = head.startswith("*") and head.endswith("*") and rest[end.end() :]
    return head + (end["separator"] or (" {text}" if bold_and_inline else ""))


def _is_chat(template: Template, heads: list[Head], dated: list[bytes], title: bytes) -> bool:
    """Whether these matches are people or agents taking turns, and not labels or versions."""
    authors = Counter(_author(head).lower() for head in heads)
    if len(heads) < _MIN_ENTRIES or len(authors) > min(_MAX_NAMES, len(heads) - 1):
        return False
    if _share(heads, lambda head: _is_label(_author(head))) > 1 / 4:
        return False
    # Most dated lines that start alike must fit, or a literal word is really someone's name.
    start = re.match(rb"[^\w\s]+ ?|", heads[0].string)
    assert start
    alike = sum(line.startswith(start[0]) if start[0] else line[:1].isalnum() for line in dated)
    if alike > 2 * len(heads):
        return False
    if not template.text.startswith("#") and _is_other_text(template, heads, len(authors)):
        return False

    by_agents = _share(heads, lambda head: _AGENT.search(_author(head))) >= 1 / 3
    called_chat = bool(_CHAT_DOCUMENT.search(title))
    if _OTHER_DOCUMENT.search(title) and not called_chat and not by_agents:
        return False
    timed = _share(heads, lambda head: _CLOCK.search(head[0])) > 1 / 2
    few_names = len(authors) <= 2 + len(heads) / 3
    if _share(heads, _is_addressed) >= 1 / 3 or (by_agents and (timed or few_names)):
        return True
    if len(authors) == 1:
        return timed and called_chat
    take_turns = sorted(authors.values())[-2] >= 2 and template.text.startswith(("#", "**", "["))
    return few_names and (timed or called_chat or take_turns)


def _is_other_text(template: Template, heads: list[Head], authors: int) -> bool:
    """Whether lines that are no headings are a program's output, a form's fields or prose."""
    output = _share(heads, lambda head: _OUTPUT.search(head.string) and not _ARROW.search(head[0]))
    # As in `**Reviewed by:** ann, DATE`.
    field = authors == 1 and re.search(r"(?<![{\w])[A-Z]?[a-z]{2}", template.text)
    # With no sign after it, the first word of any sentence would pass for a name.
    unmarked = template.text.endswith(("{name}", "{time}"))
    prose = unmarked and _share(heads, lambda head: head.string[head.end() :].strip()) > 1 / 4
    return bool(output > 1 / 2 or field or prose)


def _share(heads: list[Head], test: Callable[[Head], object]) -> float:
    return sum(bool(test(head)) for head in heads) / len(heads)


def _is_addressed(head: Head) -> bool:
    return bool(_ARROW.search(head[0]) or _MENTION.search(head.string, head.end()))


def _is_label(name: str) -> bool:
    label = _NOT_A_NAME.fullmatch(name) or (name.isupper() and "_" in name)
    return bool(label) and not re.search(r"(?i)[ _](?:agent|bot)$|^agent_", name)


_FLAT = re.compile(
    rf"\[(?:\d{{4}}-\d\d-\d\d[ T])?(?=\d\d?:){times.pattern()} +[^\]\s][^\]]{{0,99}}\]".encode()
)


def _is_built_in(line: bytes) -> bool:
    head = grammar.of().match(line)
    return bool(_FLAT.match(line) or (head and head.lastgroup != "flat"))


def _author(head: Head) -> str:
    return head["learned"].decode(errors="replace")


def _by_frequency(authors: list[str]) -> list[str]:
    """Each author once, in the spelling that the log uses most."""
    spellings = {name.lower(): name for name, _ in reversed(Counter(authors).most_common())}
    return [spellings[name] for name, _ in Counter(map(str.lower, authors)).most_common()]
