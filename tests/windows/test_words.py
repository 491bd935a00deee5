"""What Windows' shells write and read, as far as it needs no Windows."""

import pytest

from tailroom.chat import grammar, messages
from tailroom.platform.windows import words


@pytest.mark.parametrize("encoding", ["cp437", "cp850", "cp1252", "utf-8", "utf-16-le"])
@pytest.mark.parametrize("text", ["café à Köln", "¿Mañana?", "grüße", "på åtta"])
def test_a_line_reads_as_it_was_typed(encoding, text):
    written = f"[10:00 ann] {text}\r\n".encode(encoding)
    [message] = messages.group(messages.parse(written, grammar.of("")))
    assert (message.author, message.text) == ("ann", text)


def test_a_damaged_line_of_utf8_keeps_its_other_letters():
    [line] = messages.parse("[10:00 ann] привет ".encode() + b"\xff\r\n", grammar.of(""))
    assert line.body == "привет \ufffd"


@pytest.mark.parametrize(
    ("word", "quoted"),
    [("chat", "chat"), (r"C:\a&b.md", r'"C:\a&b.md"'), ("C:\\a b\\", r'"C:\a b\\"'), ("", '""')],
)
def test_a_word_is_quoted_if_any_shell_needs_it(word, quoted):
    assert words.quote(word) == quoted


def test_a_command_never_starts_with_a_quote():
    assert words.program(r"C:\Program Files\tailroom.exe") == 'C:/"Program Files"/tailroom.exe'


def test_only_the_names_of_devices_are_changed():
    names = ["CON", "com1", "nul.notify", "CONIN$", "com¹ .txt", "console", "com10", "aux#2"]
    expected = ["CON+", "com1+", "nul+.notify", "CONIN$+", "com¹+ .txt", *names[5:]]
    assert list(map(words.file_name, names)) == expected
