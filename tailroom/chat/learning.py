"""Finding a log's own header: the start of a line that repeats with a time and a few names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from tailroom.chat import grammar, times
from tailroom.chat.template import Template
from tailroom.errors import TailroomError

_MIN_ENTRIES = 3
_MAX_NAMES = 40
# These bound the work on any input: bytes of a line, lines, lines that propose, and proposals.
_WIDTH = 200
_MAX_DATED = 600
_MAX_PROPOSERS = 120
_MAX_TRIED = 5

_MAY_BE_DATED = re.compile(rb"(?=[^ \t|]).{0,100}?\d(?:[-:/.]\d|,? (?:20\d\d|[A-S][a-u]{2}))")
_TIME = re.compile(times.SEARCH + r"(?: [A-Z]{1,3}T(?=[\])]))?")
_EMOJI = "[\u2300-\u2bff\ufe0f\u200d\U0001f000-\U0001faff]+"
_TOKEN = re.compile(
    rf"(?P<time>\0)|(?P<note> ?\([^()\0]*\))|(?P<to> ?(?:→|->|=>|➜|⇒) ?(?:(?i:to): ?)?[@*]?"
    r"(?:[\w#./+&@,-]| (?=[\w@+&]))*)"
    rf"|(?:{_EMOJI} ?)?(?P<words>[^\W\d_](?:[\w#./'-]| (?=\w)| (?=#\d))*(?<!_))(?: {_EMOJI})?"
    r"|(?P<number>\d+)|(?P<sign>.)"
)
_END = re.compile(
    r"(?: ?\([^()]*\))?(?P<close>:?[\])*_`>]*)(?P<separator> ?(?:[:：|·•»–—]|--?(?= )))?"
)

_AGENT = re.compile(
    r"claude|codex|gemini|gpt|copilot|cursor|kimi|grok|qwen|opus|sonnet|antigravity|agent|human"
    r"|assistant|\buser\b|bot\b",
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
    r"|pass(?:ed)?|fail(?:ed)?|success|stdout|stderr|kernel|systemd|get|post|claim|handoff|ack"
    r"|question|answer|request|from|to|by|on|at|the|a|an|in|as|utc|gmt|am)s?"
    r"(?: .*|[-#]?\d.*)?|v\d.*|.*\d\.\d+\.\d.*|.* (?:meeting|notes|release|update|review|sync)",
    re.I,
)
_PROGRAM_OUTPUT = re.compile(
    rb"\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\[\d+\]:|<\S+@\S+>|HTTP/\d"
)
_OTHER_DOCUMENT = re.compile(
    rb"change ?log|changes|release|history|what's new|news|journal|diary|minutes|meeting|agenda"
    rb"|schedule|timeline|decision|\badr\b",
    re.I,
)
_CHAT_DOCUMENT = re.compile(rb"chat|comms|agent|conversation|hand-?off|messages", re.I)
_ADDRESSING = re.compile(r"→|->|(?<!\w)@[A-Za-z]".encode())


@dataclass(frozen=True)
class Learned:
    template: Template
    names: list[str]  # The most frequent first.
    count: int


def learn(lines: list[bytes]) -> Learned | None:
    """The header of these lines, unless they are no chat or the built-in dialects read them."""
    dated = _both_ends([line[:_WIDTH] for line in lines if _MAY_BE_DATED.match(line)], _MAX_DATED)
    proposers = dated[:: len(dated) // _MAX_PROPOSERS + 1]
    proposals = Counter(text for line in proposers for text in _proposals(line))
    title = next((line[:_WIDTH] for line in lines if line.strip()), b"")
    best, best_score = None, 0
    for text, _ in proposals.most_common(_MAX_TRIED):
        try:
            template = Template(text)
        except TailroomError:
            continue
        heads = list(filter(None, map(re.compile(template.pattern).match, dated)))
        # A dated list inside entries can be longer than the list of their headings.
        score = len(heads) * (3 if template.is_block else 1)
        if score > best_score and _is_chat(heads, dated, title):
            best, best_score = template, score
    if best is None:
        return None
    heads = list(filter(None, map(re.compile(best.pattern).match, lines)))
    if sum(map(_is_built_in, lines)) >= sum(not _is_built_in(head.string) for head in heads):
        return None
    return Learned(best, _by_frequency([_author(head) for head in heads]), len(heads))


def _both_ends(lines: list[bytes], limit: int) -> list[bytes]:
    return lines if len(lines) <= limit else lines[: limit // 2] + lines[-limit // 2 :]


def _proposals(line: bytes) -> Iterator[str]:
    """The templates that this line would fit, one for each run of words that could be its name."""
    text, dated = _TIME.subn("\0", " ".join(line.decode(errors="replace").split()), count=1)
    if not dated or "{" in text.partition("\0")[0]:
        return
    tokens = list(islice(_TOKEN.finditer(text), 24))
    kinds = [token.lastgroup for token in tokens]
    if "time" not in kinds:
        return
    runs = [at for at, kind in enumerate(kinds) if kind == "words"][:3]
    labelled = [b for a, b in pairwise(runs) if tokens[a][0].lower() in ("from", "author", "by")]
    for at in labelled or runs:
        if _NOT_A_NAME.fullmatch(tokens[at]["words"]) or tokens[at]["words"].count(" ") > 3:
            continue
        last = max(at, kinds.index("time"))
        while last + 1 < len(kinds) and kinds[last + 1] in ("note", "to"):
            last += 1
        end = _END.match(text, tokens[last].end())
        assert end
        head = "".join("{name}" if n == at else _general(tokens[n]) for n in range(last + 1))
        head = head.replace("{name}{note}", "{name}").replace("{to}{note}", "{to}")
        head = head.removesuffix("{note}") + end["close"]
        inline = text[end.end() :].strip()
        if head.startswith("#"):
            yield head + (end["separator"] or "")
        elif end["separator"] or end["close"] or not inline:
            yield head + (end["separator"] or (" {text}" if inline and head[0] == "*" else ""))


def _general(token: re.Match[str]) -> str:
    """A token as a template has it: a field if it is likely to vary, or else itself."""
    match token.lastgroup:
        case "to":
            return re.sub(r"(→|>|➜|⇒)( ?(?:(?i:to): ?)?).*", r"\1\2{to}", token[0], count=1)
        case "words" if re.fullmatch("[A-Z_/-]{3,}", token[0]) and token[0] != "UTC":
            return "{tag}"
        case "words":
            return re.sub(r"\d+$", "{number}", token[0])
        case "sign":
            return token[0]
    return f"{{{token.lastgroup}}}"


def _is_chat(heads: list[re.Match[bytes]], dated: list[bytes], title: bytes) -> bool:
    """Whether these matches are people or agents taking turns, and not labels or versions."""
    authors = Counter(_author(head).lower() for head in heads)
    if len(heads) < _MIN_ENTRIES or len(authors) > min(
        _MAX_NAMES, 2 + len(heads) / 3, len(heads) - 1
    ):
        return False
    if sum(count for name, count in authors.items() if _NOT_A_NAME.fullmatch(name)) * 4 > len(
        heads
    ):
        return False
    lead = re.match(rb"[^\w\s]*", heads[0].string)
    assert lead
    if lead[0] and sum(line.startswith(lead[0] + b" ") for line in dated) > 2 * len(heads):
        return False
    lines = [head.string for head in heads]
    if lead[0][:1] != b"#" and sum(bool(_PROGRAM_OUTPUT.search(each)) for each in lines) * 2 > len(
        lines
    ):
        return False
    agents = sum(count for name, count in authors.items() if _AGENT.search(name))
    addressed = sum(bool(_ADDRESSING.search(line)) for line in lines)
    if max(agents, addressed) * 3 >= len(heads):
        return True
    if _OTHER_DOCUMENT.search(title) and not _CHAT_DOCUMENT.search(title):
        return False
    timed = sum(bool(re.search(rb"\d:\d\d", head[0])) for head in heads) * 2 > len(heads)
    if len(authors) == 1:
        return timed and bool(_CHAT_DOCUMENT.search(title))
    return timed or sorted(authors.values())[-2] >= 2 or bool(_CHAT_DOCUMENT.search(title))


_FLAT = re.compile(
    rf"\[(?:\d{{4}}-\d\d-\d\d[ T])?(?=\d\d?:){times.pattern()} +[^\]\s][^\]]{{0,99}}\]".encode()
)


def _is_built_in(line: bytes) -> bool:
    head = grammar.HEADER.match(line)
    return bool(_FLAT.match(line) or (head and head.lastgroup != "flat"))


def _author(head: re.Match[bytes]) -> str:
    return head["learned"].decode(errors="replace")


def _by_frequency(authors: list[str]) -> list[str]:
    """Each author once, in the spelling that the log uses most."""
    spellings = {name.lower(): name for name, _ in reversed(Counter(authors).most_common())}
    return [spellings[name] for name, _ in Counter(map(str.lower, authors)).most_common()]
