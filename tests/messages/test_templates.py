"""Header templates: what they match, what they write, and the times in them."""

import calendar
import random
import re
import string
import subprocess
import sys
import time

import pytest

from tailroom import names
from tailroom.chat.template import Template, moment, stamp
from tailroom.errors import TailroomError
from tests.messages.shapes import SHAPES, entry


def local(seconds: int, offset: int = 0, zone: str = "UTC") -> time.struct_time:
    return time.struct_time((*time.gmtime(seconds + offset), zone, offset))


# Friday 5 March 2027, 00:07:09 in Berlin, which is still the 4th in UTC.
NOW = local(calendar.timegm((2027, 3, 4, 23, 7, 9)), 3600, "CET")


def read(template: str, line: str) -> tuple[str, str] | None:
    found = re.match(Template(template).pattern, line.encode())
    return found and (found["learned"].decode(), found.string[found.end() :].decode())


@pytest.mark.parametrize(
    ("template", "line", "name", "text"),
    [
        ("### {name} [{time}]", "### Mira [2027-01-04 09:15] - Done", "Mira", "Done"),
        ("### {name} [{time}] - ", "### Mira [2027-01-04 09:15]", "Mira", ""),
        ("### {name} [{time}] - {title}", "### Mira [09:15] — Done\r", "Mira", "Done\r"),
        ("### {name} [{time}]", "###\u00a0Mira  [9:15\u202fPM]\r", "Mira", "\r"),
        ("### {name} [{time}]", "### GLM-4.5 (qa) → ann, bob [09:15 NZDT] x", "GLM-4.5", "x"),
        ("### {name} [{time}]", "### 🎯 Zoë Mac Mini 🤖 [Jan 4]", "Zoë Mac Mini", ""),
        ("### [{time}] {name}", "### [09:15] Agent 2 -> all: hi", "Agent 2", "hi"),
        ("### [{time}] {name} {title}", "### [09:15] mira Fixed it", "mira", "Fixed it"),
        ("### [{time}] **{name}**", "### [09:15] **小明** (qa) → bob | hi", "小明", "hi"),
        ("[{time}] {name}:", "[2027-01-04 09:15 UTC] mira: a: b", "mira", "a: b"),
        ("[{time}] {name}: {text}", "[09:15] @mira:", "mira", ""),
        ("[{time} {name}]", "[09:15:02 p.m. EST GPT] hi", "GPT", "hi"),
        ("[{time}] [{name}]", "[09:15] [mira] (fyi) - hi", "mira", "(fyi) - hi"),
        ("{time} {name}", "09:15 mira Hello there", "mira", "Hello there"),
        ("{date} {time} UTC | {name} |", "2027-01-04 09:15 UTC | mira | hi", "mira", "hi"),
        ("**{name}**:", "**mira** (qa): hi", "mira", "hi"),
        ("_{name}_:", "_mi_ra_: hi", "mi_ra", "hi"),
        ("(.*) {name}+", "(.*) mira+ hi", "mira", "hi"),
        ("## {emoji} {time} {name}", "## 🛠️ 20:0x mira", "mira", ""),
        ("[{time}] [{name}] → [{to}]:", "[09:15] [mira]: hi", "mira", "hi"),
        ("[{time} {name} → {to}]", "[09:15 NZDT mira] hi", "mira", "hi"),
        ("### {name} [{time}]", "### Mira [2027-01-04] - 09:15 call", "Mira", "09:15 call"),
        ("## {time} {note} — {name}", "## 09:15 (late) - mira", "mira", ""),
    ],
)
def test_a_header_ends_where_its_text_begins(template, line, name, text):
    assert read(template, line) == (name, text)


@pytest.mark.parametrize(
    ("template", "line"),
    [
        ("### {name} [{time}]", "### Summary"),
        ("### {name} [{time}]", "## Plan (2027-01-04)"),
        ("### {name} [{time}]", "#### Mira [2027-01-04 09:15]"),
        ("### {name} [{time}]", "### Name [YYYY-MM-DD HH:MM] - title"),
        ("### {name} [{time}]", "| Mira | 2027-01-04 09:15 |"),
        ("### {name} [{time}]", "### Review of the plan [2027-01-04]"),
        ("### {name} [{time}]", "### Mira [1.2.3]"),
        ("### {name} [{time}]", "### Mira\n[09:15]"),
        ("### {name} [{time}]", "### Mira (a\nb) [09:15]"),
        ("### {name} [{time}]", "### Mira → \nbob [09:15]"),
        ("### [{time}] {name}", "### [09:15] What is left to do"),
        ("## {name} ({time})", "## Plan (2027-01-04)"),
        ("## {time} - {name}", "## 2027-01-04 - Summary"),
        ("### {name} [{time}]", "### Mira to Bob [09:15]"),
        ("[{time}] {name}:", "[09:15 bob] human: hi"),
        ("[{time} {name}]", "[09:15 UTC] mira: hi"),
        ("[{time} {name}]", "[9:15 PM] mira: hi"),
        ("- [{time} {name}]", "- [09:15 talk](slides.pdf)"),
        ("[{time}] {name}:", "[09:15] https://example.org"),
        ("[{time}] {name}:", "[09:15] Deployed"),
        ("**{name}**:", "**Summary**"),
        ("(.*) {name}+", "abc mira hi"),
    ],
)
def test_other_lines_are_no_headers(template, line):
    assert read(template, line) is None


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("", "has no {name}"),
        ("[{time}]", "has no {name}"),
        ("{name}", "any line"),
        ("{name} {text}", "any line"),
        ("{name} {name}:", "too often"),
        ("{author}:", "unknown field {author}"),
        ("{name}{time}", "between"),
        ("{title} {name}:", "only at its end"),
        ("{name}:\n{time}", "one line"),
        ("\x1b[1m{name}:", "printable"),
        ("\udcff{name}:", "printable"),
        ("{name}" + "-" * 200, "longer than 200"),
    ],
)
def test_a_bad_template_names_its_cause(template, cause):
    with pytest.raises(TailroomError, match=re.escape(cause)) as raised:
        Template(template)
    assert raised.value.code == "bad_header"


@pytest.mark.parametrize(
    ("example", "written"),
    [
        ("2027-01-04 09:15", "2027-03-05 00:07"),
        ("2027-01-04T09:15:02.123Z", "2027-03-04T23:07:09.000Z"),
        ("2027-01-04 ~09:15 UTC", "2027-03-04 23:07 UTC"),
        ("2027-01-04T09:15-0330", "2027-03-04T19:37-0330"),
        ("09:15 GMT+8", "07:07 GMT+8"),
        ("9:15\u202fpm", "12:07\u202fam"),
        ("09:15 PM EST", "06:07 PM EST"),
        ("09:15 IST", "00:07 UTC+01:00"),
        ("04.01.2027", "05.03.2027"),
        ("03/01/2027", "03/05/2027"),
        ("01/03/27", "05/03/27"),
        ("January 4th, 2027 at 09:15", "March 5, 2027 at 00:07"),
        ("Mon Jan 04 09:15:00 UTC 2027", "Thu Mar 04 23:07:09 UTC 2027"),
    ],
)
def test_the_time_is_spelled_like_the_example(example, written):
    header = Template("[{time}] {name}:").render("ann", NOW, f"[{example}] bob: ")
    assert header == f"[{written}] ann:"


@pytest.mark.parametrize(
    ("template", "example", "written"),
    [
        ("### {name} [{time}] - ", "", "### ann [2027-03-05 00:07]"),
        ("### {name} [{time} UTC]", "", "### ann [2027-03-04 23:07 UTC]"),
        ("[UTC {time}] {name}:", "[UTC 09:15] bob:", "[UTC 23:07] ann:"),
        ("## [{name}] {time}", "## [MIRA] 09:15", "## [ANN] 00:07"),
        ("## [{name}] {time}", "## [GLM-5] 09:15", "## [Ann] 00:07"),
        ("## {time} {name} → {to}", "## 09:15 mira (qa) → all", "## 00:07 ann → bob"),
        ("## Turn {number}: {name}", "## Turn 009: mira", "## Turn 010: ann"),
    ],
)
def test_a_header_follows_the_style_of_the_example(template, example, written):
    assert Template(template).render("ann", NOW, example, to="bob") == written


@pytest.mark.parametrize(
    ("prefix", "written", "meaning"),
    [
        ("[09:15 mira]", "09:15", (None, 33300, None)),
        ("[Mark 12:05 AM]", "12:05 AM", (None, 300, None)),
        ("## @ann · 09:15 PM", "09:15 PM", (None, 76500, None)),
        ("[2027-01-04T09:15:02Z] [Mira]", "2027-01-04T09:15:02Z", ((2027, 1, 4), 33302, 0)),
        ("## 4 May 2027 9:15 -05:00 x", "4 May 2027 9:15 -05:00", ((2027, 5, 4), 33300, -18000)),
        ("### Round 4 — May (2027-01-04)", "2027-01-04", ((2027, 1, 4), None, None)),
        ("[01/02/2027 09:15 CST]", "01/02/2027 09:15 CST", (None, 33300, None)),
        ("## Turn 4 Marco 09:15 (UTC)", "09:15 (UTC)", (None, 33300, 0)),
        ("[20:0x utc]", "20:0x utc", (None, None, 0)),
        ("[13/02/2027]", "13/02/2027", ((2027, 2, 13), None, None)),
        ("[2027-02-30 25:61]", "2027-02-30 25:61", (None, None, None)),
        ("## Round 4 — ann → bob", "", (None, None, None)),
    ],
)
def test_a_stamp_is_found_and_read(prefix, written, meaning):
    assert (stamp(prefix), moment(written)) == (written, meaning)


@pytest.mark.parametrize("shape", SHAPES)
def test_what_is_rendered_is_read_back(shape):
    chance = random.Random(shape)
    template = Template(SHAPES[shape])
    pattern = re.compile(template.pattern)
    assert pattern.groups == 1
    example = pattern.match(entry(shape, "Mira").encode())[0].decode()
    for _ in range(150):
        rest = chance.choices(
            string.ascii_letters + "0123456789_-" * 3, k=chance.choice([0, 3, 63])
        )
        name = chance.choice(
            ["PM", "UTC", "Z", "May", "Mon", "Plan", "OP", "a-", "x" + "".join(rest)]
        )
        name += chance.choice(["", "", "#2", "#123456789"])
        seconds = chance.randrange(1_700_000_000, 2_000_000_000)
        now = local(seconds, chance.choice([0, -28800, 20700]), "LMT")
        to = chance.choice(["all", "bob", "Agent 2", "a: b", ""])
        model = chance.choice([example, ""])
        text = chance.choice(["hi", "- a", "(b) c", "→ bob", ": d", "PM", "[09:15] x", "🎯", "12"])

        bare = template.render(name, now, model, to).encode()
        assert pattern.match(bare + b"\r\nbody")[0] == bare
        header = template.render(name, now, model, to, with_text=True)
        found = pattern.match((header + text).encode())
        assert names.fold(found["learned"].decode()) == names.fold(name)
        assert found.string[found.end() :].decode() == text
        date, of_day, offset = moment(stamp(header))
        if date and of_day is not None:
            written = calendar.timegm((*date, 0, 0, of_day))
            assert 0 <= seconds - (
                written - (now.tm_gmtoff if offset is None else offset)
            ) < 60 or ("UTC {time}" in template.text and 0 <= seconds - written < 60)


def test_templates_import_little():
    code = "import sys, tailroom.chat.template; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tailroom.chat.template" in loaded
    assert not {"dataclasses", "calendar", "datetime"} & set(loaded)
