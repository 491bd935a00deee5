"""`ask` by a reader with much unread."""

from tailroom.chat import messages
from tailroom.chat.interest import Interest
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.inbox import Inbox
from tailroom.join.room.asking import Asking
from tests.support.homes import append


def test_an_answer_is_marked_as_given_without_going_through_the_backlog(tmp_path, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(tmp_path / "home"))
    append(chat := str(tmp_path / "chat.md"), "[09:00 bob] here\n")
    (inbox := Inbox(chat, Interest("bob"))).begin()
    append(chat, "".join(f"[10:00 ann] line {n}\n" for n in range(5000)) + "[10:01 ann] @bob yes\n")
    with ChatFile(chat) as file:
        [answer] = file.last_messages(1)
    asking, made, make = Asking(chat, "bob", list), [], messages.Message
    with monkeypatch.context() as patch:
        patch.setattr(messages, "Message", lambda *lines: made.append(1) or make(*lines))
        asking.mark_given(answer)
    assert 0 < len(made) < 50
    assert not inbox.take_early(lambda each: "yes" in each.text, lambda _: True)
