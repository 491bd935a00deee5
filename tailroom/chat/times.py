"""Dates and times as chat headers spell them: finding, reading and writing them."""

from __future__ import annotations

import re
import time

Date = tuple[int, int, int]

# Patterns are text that also compiles as UTF-8 bytes, so no class holds a character beyond ASCII.
BLANK = "(?:[ \t]|\N{NO-BREAK SPACE}|\N{NARROW NO-BREAK SPACE})"
_MONTH = (
    "(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)(?:[a-z]{0,3}ber|r?uary|ch|il|ust|[ety])?"
)
_WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]{0,3}day)?"
_UTC = r"UTC|utc|\(UTC\)"
# Beside a name only these are zones, since `GPT` and `HOST` look like zones too.
ZONE = rf"{_UTC}|Z|GMT|[ECMP]T|(?:[ABCEIJKMP]|A[CEW]|NZ|SA)[SD]T|[CEW]ES?T|SGT|HKT|BRT|ICT|MSK|WIB"
ANY_ZONE = rf"[A-Z]{{1,5}}|local|{_UTC}"

# Hours east of UTC. Words with several meanings, such as CST, IST and ET, are left out.
_WORDS_BY_HOUR = {
    -8: "PST", -7: "PDT MST", -6: "MDT", -5: "EST CDT", -4: "EDT", -3: "BRT", 0: "Z UTC GMT WET",
    1: "CET WEST", 2: "CEST EET", 3: "EEST MSK", 8: "SGT HKT", 9: "JST KST", 10: "AEST", 11: "AEDT",
}  # fmt: skip
_HOURS = {word: hours for hours, words in _WORDS_BY_HOUR.items() for word in words.split()}
# Not from strftime, whose names follow the locale.
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"

_PART = (
    r"(?P<numeric>(\d{1,4})([-/.])(\d\d?)[-/.](\d{1,4}))"
    r"|(?P<clock>\d\d?:\d[\dx](?::\d\d(?:[.,]\d+)?)?)"
    r"|(?P<half>[APap]\.?[Mm]\b\.?)"
    rf"|(?P<zone>(?:{ZONE})(?![A-Za-z])(?:[+-][\d:]+)?|(?<=[\dMm ])[+-][\d:]+(?= 20\d\d$|$))"
    rf"|(?P<weekday>{_WEEKDAY})|(?P<month>{_MONTH})"
    rf"|(?P<year>\d{{4}})|(?P<day>\d\d?(?:[snrt][tdh])?)"
)


def pattern(zone: str = ZONE) -> str:
    """A date, a time or both. It never gives back `PM` or a zone for a name to take."""
    return (
        rf"(?>(?:{_WEEKDAY},? )?"
        r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?:[-.]\d\d?[-.]\d\d|/\d\d?/(?:\d\d)?)\d\d"
        rf"|(?:\d\d? |(?=[\w.]{{3,10}} +\d\d?+(?![\d:/-]))){_MONTH}\b"
        r"(?:\.? +\d\d?+(?![\d:])(?:[snrt][tdh])?)?"
        r"(?:,? \d{4})?|(?=~?\d\d?:\d[\dx]))"
        "(?:(?:[-T_,@|~ ]|[]] ?\\[|at|·|—|\N{NO-BREAK SPACE}){0,5}"
        r"\d\d?:\d[\dx](?::\d\d(?:[.,]\d+)?)?"
        rf"(?:{BLANK}{{0,3}}[APap]\.?[Mm](?![\w#-])\.?)?)?"
        rf"(?:{BLANK}{{0,3}}(?:{zone})(?![\w#]|-\D))?(?: ?[+-]\d[\d:]{{0,4}}(?<!:))?"
        r"(?: 20\d\d(?![\w-]))?)"
    )


SEARCH = r"(?<![A-Za-z\d.])" + pattern()


def stamp(prefix: str) -> str:
    """The date and time as a header has them, or nothing."""
    found = re.search(SEARCH, prefix)
    return found[0] if found else ""


def moment(stamp: str) -> tuple[Date | None, int | None, int | None]:
    """A stamp's date, seconds of the day and offset from UTC. None is absent or ambiguous."""
    parts = _parts(stamp)
    dates = set(_readings(parts).values())
    return dates.pop() if len(dates) == 1 else None, _seconds(parts), _offset(parts.get("zone", ""))


def shows_order(stamp: str) -> bool:
    """Whether it has a date in which the day cannot be taken for the month."""
    return len(_readings(_parts(stamp))) == 1


def respell(example: str, now: time.struct_time, in_utc: bool = False) -> str:
    """`now`, spelled like the stamp `example`, and in its zone if that is known."""
    parts = _parts(example)
    zone = parts.get("zone", "UTC" if in_utc else "")
    offset = _offset(zone)
    if offset is not None:
        now = time.gmtime(midnight(now[:3]) + _of_day(*now[3:6]) - (now.tm_gmtoff or 0) + offset)
    elif zone != now.tm_zone:
        zone = "UTC{}{:02}:{:02}".format(
            "-" if (now.tm_gmtoff or 0) < 0 else "+", *divmod(abs(now.tm_gmtoff or 0) // 60, 60)
        )

    def spell(part: re.Match[str]) -> str:
        old = part[0]
        match part.lastgroup:
            case "numeric":
                return _numeric(part, _readings(parts), now)
            case "clock":
                return _clock(old, now, "half" in parts)
            case "half":
                letter = "AP"[now.tm_hour >= 12]
                return (letter if old[0].isupper() else letter.lower()) + old[1:]
            case "weekday":
                return _WEEKDAYS.split()[now.tm_wday][: 3 if len(old) == 3 else None]
            case "month":
                return _MONTHS.split()[now.tm_mon - 1][: 3 if len(old) == 3 else None]
            case "year":
                return str(now.tm_year)
            case "day":
                return f"{now.tm_mday:0{2 if old[0] == '0' else 1}}"
        return zone

    return re.sub(_PART, spell, example.replace("~", ""))


def _parts(stamp: str) -> dict[str, str]:
    return {part.lastgroup or "": part[0] for part in re.finditer(_PART, stamp)}


def _readings(parts: dict[str, str]) -> dict[str, Date]:
    """Each real date that the parts can mean, by the order of day, month and year."""
    dates = {}
    if numeric := parts.get("numeric"):
        first, second, third = map(int, re.split("[-/.]", numeric))
        year = third if third > 99 else third + 2000
        if first > 99:
            dates["ymd"] = (first, second, third)
        else:
            dates["dmy"] = (year, second, first)
            if "." not in numeric:
                dates["mdy"] = (year, first, second)
    elif parts.keys() >= {"year", "month", "day"}:
        month = [name[:3] for name in _MONTHS.split()].index(parts["month"][:3]) + 1
        dates["named"] = (int(parts["year"]), month, int(parts["day"].rstrip("snrtdh")))
    return {order: date for order, date in dates.items() if _is_real(*date)}


def _is_real(year: int, month: int, day: int) -> bool:
    days = (midnight((year, month + 1, 1)) - midnight((year, month, 1))) // 86400
    return 1 <= month <= 12 and 1 <= day <= days


def midnight(date: Date) -> int:
    """In UTC, as seconds. `calendar.timegm` would add its imports to every run of corrwait."""
    year, month = date[0] - (date[1] < 3), (date[1] + 9) % 12
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + date[2]
    return (days - 719469) * 86400


def _of_day(hour: int, minute: int, second: int) -> int:
    return hour * 3600 + minute * 60 + second


def _seconds(parts: dict[str, str]) -> int | None:
    if "clock" not in parts or "x" in parts["clock"]:
        return None
    hour, minute, second = map(int, re.findall(r"\d+", parts["clock"] + ":0")[:3])
    if "half" in parts and hour <= 12:
        hour = hour % 12 + (12 if parts["half"][0] in "Pp" else 0)
    return _of_day(hour, minute, second) if hour < 24 and minute < 60 and second < 61 else None


def _offset(zone: str) -> int | None:
    zone = zone.strip("()").upper()
    numeric = re.fullmatch(r"(?:UTC|GMT)?([+-])(1[0-4]|0?\d)(?::?(00|30|45))?", zone)
    if numeric:
        return _of_day(int(numeric[2]), int(numeric[3] or 0), 0) * (-1 if numeric[1] == "-" else 1)
    return _HOURS[zone] * 3600 if zone in _HOURS else None


def _numeric(old: re.Match[str], readings: dict[str, Date], now: time.struct_time) -> str:
    # The example is recent, so of two readings take the one that is nearer to today.
    today = midnight(now[:3])
    order = min(readings, key=lambda each: abs(today - midnight(readings[each])), default="ymd")
    width = min(len(old[2]), len(old[4]), len(old[5]), 2)
    year = now.tm_year % 100 if order != "ymd" and len(old[5]) == 2 else now.tm_year
    fields = {"y": f"{year:02}", "m": f"{now.tm_mon:0{width}}", "d": f"{now.tm_mday:0{width}}"}
    return old[3].join(fields[letter] for letter in order)


def _clock(old: str, now: time.struct_time, twelve: bool) -> str:
    hour, _, rest = old.partition(":")
    width = 2 if hour[0] == "0" or (len(hour) == 2 and not twelve) else 1
    second = f":{now.tm_sec:02}{re.sub('[0-9]', '0', rest[5:])}" if len(rest) > 2 else ""
    return f"{(now.tm_hour % 12 or 12) if twelve else now.tm_hour:0{width}}:{now.tm_min:02}{second}"
