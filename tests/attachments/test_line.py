"""The line that stands for a file, and the names in it."""

import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailroom.chat import attachments, compose, grammar, messages, replies
from tailroom.chat.attachments import Attachment

HASH = "ab" * 32
SHOT = Attachment("shot [1] for @bob .png", 1234567, HASH)


def read_back(text, above=""):
    room = grammar.of()
    recent = [each.header for each in messages.group(messages.parse(above.encode(), room))]
    data = compose.message("ann", text, time.gmtime(0), room, recent)
    return messages.group(messages.parse(above.encode() + data, room))[-1]


@pytest.mark.parametrize(
    "above", ["", "## Round 1 — cy → all\n\nhi\n", "## @cy · 10:00 PM\n\nhi\n"]
)
@pytest.mark.parametrize("text", ["", "look", "a\r\nb\r\n", "```\nopen", "```\nshut\n```"])
@pytest.mark.parametrize("reply_to", [None, 7])
def test_a_message_gives_back_its_files_and_their_names_mention_nobody(above, text, reply_to):
    message = read_back(replies.marked(attachments.appended(text, [SHOT]), reply_to), above)
    assert message.attachments == [SHOT]
    assert message.reply_to == reply_to
    assert not [name for line in message.lines for name in line.mentions()]


@pytest.mark.parametrize("text", ["see {}", "> {}", "+{}", "a log:\n```\n{}\n```", "{} is old"])
def test_a_quoted_line_attaches_nothing(text):
    assert read_back(text.format(SHOT.line)).attachments == []


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("résumé 最终 (2) [a].pdf", "résumé 最终 (2) [a].pdf"),
        ("Screenshot 9.41\u202fAM.png", "Screenshot 9.41 AM.png"),
        ("../../.ssh/authorized_keys", "authorized_keys"),
        ("C:\\Users\\a.txt", "a.txt"),
        ("..", "file"),
        ("CON", "_CON"),
        ("nul.txt", "_nul.txt"),
        ("console.log", "console.log"),
        (".envrc", "_.envrc"),
        ("-rf", "_-rf"),
        ("a\x1b[2J\u202e`\udcff", "a_[2J___"),
        ("é" * 300 + ".tar.gz", "é" * 96 + ".tar.gz"),
    ],
)
def test_names(name, safe):
    assert attachments.safe_name(name) == safe


@given(st.text(max_size=300) | st.text("./\\ -é`\nCON", max_size=300))
def test_any_name_survives_its_line_and_stays_in_its_folder(name):
    made = Attachment(name, 1, HASH)
    assert attachments.parse(made.line) == made
    assert attachments.named_in(f"[10:00 ann] {made.line}\n".encode()) == [made]
    assert os.path.dirname(os.path.normpath(f"/in/{made.name}")) == os.path.normpath("/in")
