"""What a person has read, through growth and through every kind of rewrite."""

import random

import pytest

from tailroom.chat import messages, replies
from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.position import Position
from tailroom.state import home
from tests.support.homes import append, replace

READ = [f"[10:0{n} bob] old message number {n}\n" for n in range(6)]
READ[2] = "[10:02 bob] @ann an old mention\n  with a second line\n"
NEW = ["[11:00 cy] chatter\n", "[11:01 cy] @ann look\n"]


@pytest.fixture
def ann(tmp_path):
    home.make(home.root())
    (tmp_path / "chat.md").touch()
    return Position(str(tmp_path / "chat.md"), "ann")


def waits(position):
    standing = position.look()
    return standing.unread, [need.text for need in standing.needs]


def see(position, *words):
    with ChatFile(position.chat) as file:
        lines = list(file.lines(0, file.size))
    position.saw(*([line] for line in lines if any(each in line.text for each in words)))


def test_what_needs_a_person_is_what_would_wake_an_agent(ann):
    ann.look()
    append(ann.chat, "[09:00 bob] @ann before she spoke\n[09:01 ann] here, says @ann\n")
    append(ann.chat, "[09:02 bob] `@ann` in code, and @anna\n[09:03 bob] @all lunch\n")
    append(ann.chat, f"[09:04 cy] {replies.marked('agreed', 2, 'ann')}\n[09:05 cy] first\n  @Ann\n")
    assert (
        waits(ann)
        == waits(ann)
        == (5, ["@ann before she spoke", "@all lunch", "agreed", "first\n@Ann"])
    )


def test_at_first_all_before_her_last_message_is_read_but_for_open_questions(ann):
    append(ann.chat, f"[08:00 bob] @ann old\n[08:01 bob] @ann well? {replies.QUESTION}\n")
    append(ann.chat, "[08:02 ann] @cy hello\n" + "".join(NEW))
    assert waits(ann) == (2, ["@ann well?", "@ann look"])
    append(ann.chat, "[11:02 ann] @cy again\n")
    assert waits(ann) == (2, ["@ann well?", "@ann look"])


def test_where_the_newest_entry_is_on_top_only_a_later_one_answers(ann):
    entries = [("bob", "one"), ("cy", "two"), ("bob", "three"), ("ann", "four"), ("cy", "five")]

    def write(*more):
        entries.extend(more)
        log = [f"### {by} [2027-01-04 09:0{n}]\n\n{t}\n\n" for n, (by, t) in enumerate(entries)]
        replace(ann.chat, "".join(reversed(log)))

    write(("bob", f"@ann ship it? {replies.QUESTION}"))
    assert waits(ann) == (2, ["@ann ship it?"])
    write(("ann", "yes"))
    assert waits(ann) == (2, [])


def test_only_what_was_seen_is_read(ann):
    append(ann.chat, "".join(READ + NEW))
    see(ann, "number 0", "@ann look")
    append(ann.chat, "[11:02 ann] her own\n")
    assert waits(ann) == (6, ["@ann an old mention\nwith a second line"])
    assert ann.look().first_unread == len(READ[0])
    ann.clear()
    assert waits(ann) == (0, []) and ann.look().first_unread is None


def test_lines_that_moved_after_they_were_drawn_mark_nothing(ann):
    append(ann.chat, NEW[0])
    with ChatFile(ann.chat) as file:
        drawn = list(file.lines(0, file.size))
    replace(ann.chat, NEW[0].replace("chatter", "@ann hi") + NEW[0])
    assert [need.text for need in ann.saw(drawn).needs] == ["@ann hi"]


REWRITES = {
    "trimmed": READ[4:] + NEW,
    "reversed": (READ + NEW)[::-1],
    "shuffled": [READ[3], NEW[0], READ[5], READ[0], NEW[1], READ[2], READ[1], READ[4]],
    "edited": [each.replace("old m", "older m") for each in READ] + NEW,
    "formatted": [each.replace("\n", "  \r\n\r\n") for each in READ] + NEW,
}


@pytest.mark.parametrize("how", REWRITES)
def test_a_position_survives_a_rewrite(ann, how):
    append(ann.chat, "".join(READ))
    ann.clear()
    append(ann.chat, "".join(NEW))
    ann.look()
    replace(ann.chat, "".join(REWRITES[how]))
    assert waits(ann) == (2, ["@ann look"])
    see(ann, "@ann look")
    replace(ann.chat, "")
    assert waits(ann) == (0, [])
    replace(ann.chat, "".join(REWRITES[how]))
    assert waits(ann) == (1, [])


def test_a_mention_that_an_edit_adds_or_that_is_said_again_after_a_trim_is_news(ann):
    append(ann.chat, "".join(READ))
    ann.clear()
    replace(ann.chat, "".join([READ[3], READ[4].replace("4\n", "4, @ann\n"), READ[5], READ[2]]))
    assert waits(ann)[1] == [
        "old message number 4, @ann",
        "@ann an old mention\nwith a second line",
    ]


def test_a_log_with_its_newest_entry_on_top(ann):
    def write(count):
        entries = (
            f"### {('bob', 'cy')[n % 2]} [2027-01-04 09:{n:02}]\n\n@ann entry {n}\n\n"
            for n in reversed(range(count))
        )
        replace(ann.chat, "# Log\n\n" + "".join(entries))

    write(8)
    ann.clear()
    write(10)
    assert waits(ann) == (2, ["@ann entry 9", "@ann entry 8"])
    see(ann, "09:08", "entry 8")
    write(11)
    assert waits(ann) == (2, ["@ann entry 10", "@ann entry 9"])


def test_a_question_needs_its_addressee_until_she_answers(ann):
    append(ann.chat, f"[09:00 bob] @ann ship it? {replies.QUESTION}\n[09:01 cy] yes\n")
    ann.clear()
    append(ann.chat, "[09:02 ann] @cy not you\n")
    assert waits(ann) == (0, ["@ann ship it?"])
    with open(ann.chat, encoding="utf-8") as file:
        text = file.read()
    replace(ann.chat, "[08:00 ann] put on top\n" + text)
    assert waits(ann) == (0, ["@ann ship it?"])
    append(ann.chat, "[09:03 ann] @bob yes\n")
    assert waits(ann) == (0, [])


def test_a_message_whose_text_comes_later_counts_once(ann):
    append(ann.chat, "[09:00 bob] three things:\n")
    assert waits(ann) == (1, [])
    append(ann.chat, "  ask @ann\n")
    assert waits(ann) == (1, ["three things:\nask @ann"])


def test_a_long_room_is_counted_and_searched_whole(ann):
    append(ann.chat, "[08:00 ann] hello\n")
    ann.look()
    chatter = "".join(f"[09:00 {('bob', 'ann')[n % 4 == 0]}] line {n}\n" for n in range(40_000))
    append(ann.chat, f"[08:01 cy] @ann top\n{chatter}[09:00 cy] @ann middle\n{chatter}")
    assert waits(ann) == (60_002, ["@ann top", "@ann middle"])
    see(ann, "middle")
    assert waits(ann) == (60_001, ["@ann top"])


@pytest.mark.parametrize("header", ["[10:00 {}] ", "\n## @{} · 10:00\n\n", "[10:00 {}] see\n  "])
def test_counts_agree_with_a_plain_model_whatever_is_seen_in_whatever_order(ann, header):
    rng, size, unread = random.Random(7), 0, {}
    for number in range(20):
        for each in range(rng.choice([1, 3, 300])):
            author = rng.choice(["ann", "bob", "cy"])
            # A paragraph that names ann under her own header counts as another's, as for agents.
            call = "@ann " * (rng.random() < 0.02 and author != "ann")
            text = f"{header.format(author)}{call}message {number} {each}\n".encode()
            append(ann.chat, text)
            if author != "ann":
                unread[size + text.startswith(b"\n")] = bool(call)
            size += len(text)
        with ChatFile(ann.chat) as file:
            found = messages.group(file.lines(0, file.size))
        shown = found[(at := rng.randrange(len(found))) : at + 20]
        standing = ann.saw([line for message in shown for line in message.lines])
        for message in shown:
            unread.pop(message.lines[0].start, None)
        assert standing.unread == len(unread)
        assert [need.offset for need in standing.needs] == [at for at in unread if unread[at]]


def test_what_came_after_the_person_is_news_even_if_they_have_never_read_or_spoken(ann):
    append(ann.chat, history := "".join(READ))
    assert ann.look().left_off(False) is None
    append(ann.chat, "".join(NEW))
    assert ann.look().left_off(False) == len(history)
    replace(ann.chat, ("# A title\n" + history + "".join(NEW)).encode())
    assert len(history) - len(READ[-1]) <= ann.look().left_off(False) <= len(history) + 10
    see(ann, "number 0")
    assert ann.look().left_off(False) == len("# A title\n" + READ[0])
