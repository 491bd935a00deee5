"""Counting the values in MessagePack without building them, since one byte can become seventy."""

MAX_VALUES = 1 << 18

# By first byte from 0xc0 on: the bytes that give a length, and the fixed bytes that follow.
_SIZES = {
    **dict.fromkeys((0xC4, 0xD9), (1, 0)),
    **dict.fromkeys((0xC5, 0xDA), (2, 0)),
    **dict.fromkeys((0xC6, 0xDB), (4, 0)),
    **{0xC7 + n: (1 << n, 1) for n in range(3)},
    **{0xCA + n: (0, size) for n, size in enumerate((4, 8, 1, 2, 4, 8, 1, 2, 4, 8))},
    **{0xD4 + n: (0, 1 + (1 << n)) for n in range(5)},
    **{0xDC + n: (0, size) for n, size in enumerate((2, 4, 2, 4))},
}


def is_over(data: bytes) -> bool:
    if len(data) <= MAX_VALUES:
        return False
    at = 0
    for _ in range(MAX_VALUES):
        if at >= len(data):
            return False
        first, at = data[at], at + 1
        if 0xA0 <= first < 0xC0:
            at += first - 0xA0
        elif sizes := _SIZES.get(first):
            at += sum(sizes) + int.from_bytes(data[at : at + sizes[0]])
    return at < len(data)
