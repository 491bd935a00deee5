"""`ask` by a reader with much unread."""

from tailroom.chat import messages
from tailroom.chat.interest import Interest
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox import seen
from tailroom.join.inbox.follow import Follower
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


def test_the_history_is_hashed_only_once_the_file_is_rewritten(tmp_path, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(tmp_path / "home"))
    history = "".join(f"[10:00 ann] line {n}\n" for n in range(500))
    append(chat := tmp_path / "chat.md", history)
    hashed, rows = [], seen.rows
    monkeypatch.setattr(seen, "rows", lambda text, *rest: hashed.append(text) or rows(text, *rest))
    with ChatFile(str(chat)) as file:
        follower = Follower(str(chat), file, file.size, is_hurried=True)
    append(chat, "[10:01 bob] ready?\n")
    assert [line.body for line in follower.poll()] == ["ready?"]
    assert hashed == [b"[10:01 bob] ready?\n"]
    chat.write_text(history.partition("\n")[2] + "[10:01 bob] ready?\n[10:02 ann] yes\n")
    assert [line.body for line in follower.poll()] == ["yes"]
