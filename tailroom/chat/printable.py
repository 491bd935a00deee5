"""Users' text, made safe to print."""

import json

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
_CONTROLS = {
    **{code: 0x2400 + code for code in range(0x20) if code not in (9, 10)},
    **dict.fromkeys((*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)), 0xFFFD),
}


def to_json(value: object) -> str:
    """JSON that stays one line for any reader, and that a terminal cannot act on."""
    text = _ENCODER.encode(value)
    return text if text.isascii() and "\x7f" not in text else text.translate(_JSON_ESCAPES)


def printable(text: str) -> str:
    """With control characters shown as pictures, so that they cannot move the cursor."""
    return text if text.isprintable() else text.translate(_CONTROLS)
