"""Lines that cmd and Windows PowerShell wrote, in a code page that nothing names.

Every machine must read them alike, so the page is told from the bytes alone. Only the Western ones
are known.
"""

# PowerShell's Add-Content writes the first, and cmd the second. For letters, 437 is like 850.
_PAGES = ("cp1252", "cp850")
# What is common in Western text. For these, the two pages have few bytes in common.
_USUAL = set("àáâäåæçèéêëìíîïñòóôöøùúûüßãõÄÅÆÇÉÑÖØÜ¿¡£€°’–—")


def to_utf8(line: bytes) -> bytes:
    """A line that is UTF-8 at least in part stays as it is."""
    if not line.decode(errors="ignore").isascii():
        return line
    readings = (line.decode(page, "replace") for page in _PAGES)
    return max(readings, key=lambda text: sum(each in _USUAL for each in text)).encode()
