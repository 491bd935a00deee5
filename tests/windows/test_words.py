"""What Windows' shells write and read, as far as it needs no Windows."""

from types import SimpleNamespace

import pytest

from tailroom.chat import grammar, messages
from tailroom.join.doctor import encoding
from tailroom.platform import disk
from tailroom.platform.windows import words
from tests.support.wheels import ROOT
from tests.windows import portability


@pytest.mark.parametrize("page", ["cp437", "cp850", "cp1252", "utf-8", "utf-16-le"])
@pytest.mark.parametrize("text", ["café à Köln", "¿Mañana?", "grüße", "på åtta"])
def test_a_line_reads_as_it_was_typed(page, text):
    written = f"[10:00 ann] {text}\r\n".encode(page)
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


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="win32"))


def test_only_the_names_of_devices_are_changed(on_windows):
    names = ["CON", "com1", "nul.notify", "CONIN$", "com¹ .txt", "console", "com10", "aux#2"]
    expected = ["CON+", "com1+", "nul+.notify", "CONIN$+", "com¹+ .txt", *names[5:]]
    assert list(map(disk.file_name, names)) == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [("con.md", "device"), ("COM1", "device"), ("ab:c.md", "no :"), ("why?.md", "no ?")],
)
def test_a_name_that_no_file_can_have_is_explained(on_windows, name, cause):
    assert cause in disk.name_problem(name)
    assert disk.name_problem("console (1).md") is None


@pytest.mark.parametrize(
    ("line", "is_fine"),
    [
        ("größe".encode("cp850"), True),
        ("café".encode("cp1252"), True),
        ("привет".encode("cp866"), False),
        ("небо".encode("cp1251"), False),
        ("é".encode() + b" \xff", False),
    ],
)
def test_doctor_passes_a_line_in_a_code_page_only_if_readers_get_its_text(line, is_fine):
    text = b"[10:00 ann] hi\n[10:01 ann] " + line + b"\r\n"
    [finding] = encoding.examine("chat.md", [(0, len(text), text)])
    assert finding.ok == is_fine and finding.finding.startswith("line 2 ")


def test_each_name_that_windows_leaves_out_starts_a_test():
    for name in portability.POSIX:
        file, _, start = name.partition("::")
        assert f"def {start}" in (ROOT / file).read_text(), name
