"""Lines that cmd and Windows PowerShell wrote, in a code page that nothing names.

Every machine must read them alike, so the page is told from the bytes alone. Only the Western ones
are known.
"""

# PowerShell's Add-Content writes the first, and cmd the second. For letters, 437 is like 850.
_PAGES = ("cp1252", "cp850")
# What is common in Western text. For these, the two pages have few bytes in common.
_USUAL = set("àáâäåæçèéêëìíîïñòóôöøùúûüßãõÄÅÆÇÉÑÖØÜ¿¡£€°’–—")


def is_western(line: bytes) -> bool:
    """Whether `to_utf8` probably gives what was typed. Other scripts have runs of such bytes."""
    others = {each for each in to_utf8(line).decode(errors="replace") if not each.isascii()}
    return others <= _USUAL and not any(min(line[n : n + 3]) > 127 for n in range(len(line) - 2))


def to_utf8(line: bytes) -> bytes:
    """A line that is UTF-8 at least in part stays as it is."""
    if not line.decode(errors="ignore").isascii():
        return line
    readings = (line.decode(page, "replace") for page in _PAGES)
    return max(readings, key=lambda text: sum(each in _USUAL for each in text)).encode()
