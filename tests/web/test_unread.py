"""The read position: where the page opens, what it counts, and what moves it."""

import pytest
from playwright.sync_api import expect

from tailroom.chat import replies
from tests.support.homes import append, until
from tests.web.browser import in_chromium

CALLS = {100: "@{me} the first call", 200: "@{me} the second call"}
HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""
HAS_NO_NEWS = """async (label) => {
    const {state} = await import("./web/seats.js");
    const {standing} = state.rooms.find((room) => room.label === label);
    return standing.opening === standing.first;
}"""


def unread(tab):
    return int(tab.page.locator("#first-unread").text_content().split()[0])


@pytest.mark.parametrize("me", ["human", "sam"])
def test_coming_back_after_300_messages(room, me):
    room.host.run("sub", room.id, me, "--as", "human")
    tab = room.invited() if me == "sam" else room.opened_on(room.host)
    page, listed = tab.page, tab.listed(room.id)
    expect(tab.box).to_be_visible()
    append(room.file, "[09:00 ann] before you left\n")
    tab.sees("before you left")
    expect(listed.locator(".count")).to_have_count(0)
    tab.listed(me).click()
    expect(page.locator("#title")).to_have_text(f"#{me}")
    said = (CALLS.get(n, f"line {n}.").format(me=me) for n in range(300))
    append(room.file, "".join(f"[10:{n % 60:02} ann] {text}\n" for n, text in enumerate(said)))
    expect(listed.get_by_label("300 unread")).to_be_visible()
    expect(listed.get_by_label("2 mentions")).to_be_visible()

    listed.click()
    expect(tab.row("line 0.").get_by_role("separator")).to_be_in_viewport()
    until(lambda: unread(tab) < 300)
    tab.button("Next mention, of 2").press("Enter")
    expect(tab.row("the first call")).to_be_focused()
    expect(listed.get_by_label("1 mention")).to_be_visible()
    # The second is jumped over, as is most of the rest.
    page.keyboard.press("End")
    tab.sees("line 299.")
    before = unread(tab)
    append(room.file, "[11:00 ann] as you watch\n")
    tab.sees("as you watch")
    until(lambda: unread(tab) < before)
    assert 220 < unread(tab) < 280
    if me == "human":
        [mine] = [r for r in room.host.json("inbox", room.id)["rooms"] if r["room"] == room.id]
        assert [each["text"] for each in mine["mentions"]] == ["@human the second call"]

    until(lambda: tab.row("as you watch").evaluate("(row) => row.isSeen"))
    until(lambda: page.evaluate(HAS_NO_NEWS, room.id))
    page.reload()
    expect(page.locator(".first-new .body")).to_contain_text("line")
    assert 5 < int(page.locator(".first-new .body").text_content()[5:-1]) < 20
    page.locator(".first-new").press("n")
    expect(tab.row("the second call")).to_be_focused()
    tab.button("Mark all read").click()
    expect(listed.locator(".count")).to_have_count(0)


@in_chromium
def test_a_hidden_tab_reads_nothing_and_comes_back_at_what_is_new(room):
    tab = room.invited()
    expect(tab.box).to_be_visible()
    tab.page.evaluate(HIDE, True)
    append(room.file, "".join(f"[10:{n:02} ann] @sam line {n}.\n" for n in range(50)))
    tab.sees("line 49.")
    for _ in range(2):
        with tab.page.expect_response("**/api/rooms"):
            pass
    expect(tab.page).to_have_title(f"(50) #{room.id} · tailroom")
    tab.page.evaluate(HIDE, False)
    expect(tab.row("line 0.").get_by_role("separator")).to_be_in_viewport()


@in_chromium
@pytest.mark.parametrize("me", ["human", "sam"])
def test_a_room_opens_at_what_is_new_and_not_at_what_was_skipped(room, me):
    room.host.run("sub", room.id, "aside", "--as", "human")
    tab = room.invited() if me == "sam" else room.opened_on(room.host)
    tab.listed("aside").click()
    append(room.file, "".join(f"[10:{n:02} ann] line {n}.\n" for n in range(60)))
    expect(tab.listed(room.id).locator(".count")).to_contain_text("6")
    tab.listed(room.id).click()
    until(lambda: tab.page.locator("#first-unread").is_visible() and unread(tab) < 60)
    tab.page.locator("#latest").click()
    tab.sees("line 59.")
    until(lambda: unread(tab) < 48)
    tab.listed("aside").click()
    append(room.file, "".join(f"[11:{n:02} ann] news {n}.\n" for n in range(40)))
    until(lambda: int(tab.listed(room.id).locator(".count").text_content()) > 60)
    tab.listed(room.id).click()
    expect(tab.page.locator(".first-new .body")).to_have_text("news 0.")


@in_chromium
@pytest.mark.parametrize("me", ["human", "sam"])
def test_a_question_that_can_no_longer_be_answered_waits_only_until_it_is_read(room, me):
    tab = room.invited() if me == "sam" else room.opened_on(room.host)
    append(room.file, f"[10:00 ann] @{me} ship it? {replies.QUESTION}\n")
    expect(tab.button("1 to answer")).to_be_visible()
    room.host.run("end", room.id)
    expect(tab.page.locator("#closed")).to_be_visible()
    expect(tab.page.locator("#unread")).to_be_hidden()
    assert not room.host.json("inbox", room.id)["rooms"][0]["mentions"]
