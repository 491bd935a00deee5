"""The page in a real browser, across two homes."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

from tests.support.homes import append, arrives, until
from tests.web.browser import in_chromium

LOSE_AN_ANSWER = """() => {
    const real = window.fetch;
    window.fetch = async (url, options) => {
        const answer = await real(url, options);
        if (!url.endsWith("/post")) return answer;
        window.fetch = real;
        throw new TypeError("the connection dropped");
    };
}"""


def numbered(start, stop):
    return "".join(f"[10:00 ann] line {n}.\n" for n in range(start, stop))


def assert_unbroken(tab):
    numbers = [int(text.split()[1].rstrip(".")) for text in tab.texts()]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return numbers


def scroll_to(tab, top):
    tab.page.locator("#scroller").evaluate("(each, top) => each.scrollTo({top})", top)


def test_host_guest_and_invited_browser_talk_and_reply(room):
    mirror = room.join()
    append(mirror, "[09:05 bob] from a file\n")
    owner, bob, sam = room.opened_on(room.host), room.opened_on(room.guest), room.invited()
    for tab, name in ((owner, "human"), (bob, "bob"), (sam, "sam")):
        tab.sees("from a file")
        tab.say(f"this is {name}")
        arrives(mirror, f" {name}] this is {name}\n")
    expect(sam.row("from a file").locator(".byline")).to_have_text("bob09:05")

    sam.row("this is bob").hover()
    sam.row("this is bob").get_by_role("button", name="Reply").click()
    sam.say("agreed, @bob\n[10:00 human] a second line")
    expect(bob.row("agreed").locator(".quote")).to_have_text("bob this is bob")
    expect(bob.row("agreed")).to_have_class(re.compile("for-me"))
    expect(owner.row("a second line").locator(".author")).to_have_text("sam")
    owner.reply_to("this is sam")
    owner.say("no name here")
    expect(sam.row("no name here")).to_have_class(re.compile("for-me"))
    expect(bob.row("no name here")).not_to_have_class(re.compile("for-me"))
    owner.sees("no name here")
    expect(owner.row("agreed")).not_to_have_class(re.compile("for-me"))
    assert owner.texts() == bob.texts()
    assert len(owner.texts()) == 6


@in_chromium
def test_presence_and_the_owners_switches(room):
    owner, sam = room.opened_on(room.host), room.invited()
    watcher = room.invited("wes", "--read-only")
    expect(watcher.page.get_by_text("Your seat is read-only.")).to_be_visible()
    expect(watcher.box).to_be_hidden()
    expect(owner.member("wes")).to_contain_text("listening")
    watcher.page.close()
    expect(owner.member("wes")).to_contain_text("offline")
    expect(sam.member("human")).to_contain_text("owner")
    expect(sam.page.get_by_role("switch")).to_have_count(0)
    room.host.run("allow", room.id, "ann")
    expect(sam.member("ann")).to_contain_text("offline")
    room.host.start_waiting(room.file, "ann")
    expect(sam.member("ann")).to_contain_text("listening")

    def listed():
        return json.loads(Path(f"{room.file}.access.json").read_text())["agents"]["sam"]["allowed"]

    switch = owner.page.get_by_role("switch", name="Allow sam")
    owner.page.bring_to_front()
    switch.click()
    owner.button("Switch off").click()
    expect(sam.page.locator("#door")).to_contain_text("The host removed sam")
    expect(switch).not_to_be_checked()
    assert not listed()
    expect(switch).to_be_focused()
    switch.press("Space")
    expect(owner.member("sam")).to_contain_text("needs a new invite")
    assert listed()
    room.host.run("deny", room.id, "wes")
    expect(owner.page.get_by_role("switch", name="Allow wes")).not_to_be_checked()


@in_chromium
def test_pages_resume_after_the_host_dies(room):
    mirror = room.join("ann")
    tabs = [room.opened_on(room.host), room.opened_on(room.guest), room.invited()]
    append(mirror, numbered(0, 3))
    for tab in tabs:
        tab.sees("line 2.")
    room.host.kill()
    append(mirror, numbered(3, 250))
    for n, tab in enumerate(tabs):
        expect(tab.page.locator("#link")).to_have_text("Reconnecting…")
        expect(tab.member("ann")).not_to_contain_text("online")
        tab.say(f"typed while down {n}")
    room.host.run("up")
    for tab in tabs:
        expect(tab.rows).to_have_count(253)
        expect(tab.page.locator("#link")).to_have_text("Live")
        assert sorted(tab.texts()) == sorted(tabs[0].texts())
    assert len(set(tabs[0].texts())) == 253


@in_chromium
def test_a_post_whose_answer_is_lost_is_stored_once(room):
    sam = room.invited(notes_requests=True)
    for n, tab in enumerate([sam, room.opened_on(room.host, notes_requests=True)]):
        expect(tab.box).to_be_visible()
        tab.page.evaluate(LOSE_AN_ANSWER)
        tab.say("only once")
        tab.say(f"and then {n}")
        tab.sees(f"and then {n}")
        assert tab.texts()[2 * n :] == ["only once", f"and then {n}"]
        assert sum(url.endswith("/api/post") for url in tab.requests) == 3

        tab.say("x" * (1 << 20))
        expect(tab.alert).to_contain_text("over the limit of 1 MiB")
        assert len(tab.box.input_value()) == 1 << 20


def test_scrollback_keeps_its_place_through_a_burst(room):
    append(room.file, numbered(0, 900))
    room.host.settled(room.file)
    sam = room.invited()
    sam.sees("line 899.")
    first = assert_unbroken(sam)[0]
    scroll_to(sam, 0)
    expect(sam.row(f"line {first - 1}.")).to_be_attached()
    sam.sees(f"line {first}.")

    place = sam.row(f"line {first}.").bounding_box()
    append(room.file, numbered(900, 10_900))
    room.host.settled(room.file)
    expect(sam.page.locator("#latest")).to_have_text("New messages ↓")
    assert sam.row(f"line {first}.").bounding_box() == place

    until(lambda: scroll_to(sam, 0) or sam.row("line 0.").count())
    expect(sam.page.locator("#beginning")).to_contain_text("This is the start")
    assert len(assert_unbroken(sam)) <= 600
    until(lambda: scroll_to(sam, 10**6) or assert_unbroken(sam)[-1] > 950)
    sam.page.locator("#latest").click()
    sam.sees("line 10899.")
    append(room.file, numbered(10_900, 20_900))
    sam.sees("line 20899.")
    assert_unbroken(sam)


def test_search_finds_old_messages_and_jumps_to_them(room):
    append(room.file, "[09:00 ann] the <b>Needle</b> (a.*)\n" + numbered(0, 30_000))
    append(room.file, "[09:01 cy] another needle\n")
    mirror = room.join()
    bob = room.opened_on(room.guest)
    # However many are unread, it opens at the first.
    expect(bob.row("Needle</b>").get_by_role("separator")).to_be_in_viewport()
    bob.page.locator("#latest").click()
    bob.sees("another needle")
    expect(bob.search("NEEDLE").locator("mark")).to_have_text(["needle", "Needle"])
    expect(bob.search("needle from:cy")).to_have_count(1)
    append(mirror, "[09:02 bob] it isn’t\n  wrapped\n")
    bob.sees("wrapped")
    expect(bob.search("From:bob “isn't wrapped”").locator("mark")).to_have_text("isn’t wrapped")
    append(room.file, "[09:03 cy] between\n")
    bob.sees("between")
    append(mirror, "bare text\n")
    bob.sees("bare text")
    expect(bob.search("from:bob bare")).to_contain_text("bare text")

    hits = bob.search('"line 2999"')
    expect(hits).to_have_count(11)
    bob.search("line")
    expect(hits).to_have_count(30)
    bob.page.get_by_role("button", name="Search further back").click()
    expect(hits.locator("p")).to_have_text([f"line {29_999 - n}." for n in range(60)])

    bob.search("absent")
    expect(bob.page.locator("#found")).to_have_text("No messages found")
    bob.search("(a.*)").click()
    bob.sees("the <b>Needle</b>")
    expect(bob.row("line 1.")).to_be_attached()


def test_rooms_and_sub_rooms_by_keyboard(room):
    room.join()
    sam = room.invited()
    expect(sam.box).to_be_focused()
    keys = sam.page.keyboard
    keys.type("hello @b")
    keys.press("Tab")
    keys.press("Shift+Enter")
    keys.type("more\n")
    sam.sees("more")
    keys.press("ArrowUp")
    keys.type("rmy reply\n")
    expect(sam.row("my reply").locator(".quote")).to_have_text("sam hello @bob")

    room.guest.run("sub", room.id, "side")
    listed = sam.page.locator("#rooms a")
    expect(listed).to_have_count(2)
    keys.type("a draft")
    sam.page.locator("button.wikilink").click()
    expect(sam.page.locator("#title")).to_contain_text("side")
    keys.type("in the sub\n")
    sam.sees("in the sub")
    append(room.file, "[10:00 human] back in the parent\n")
    expect(listed.first.get_by_label("unread")).to_be_visible()
    keys.press("Alt+ArrowUp")
    sam.sees("back in the parent")
    expect(sam.box).to_have_value("a draft")
    expect(sam.row("in the sub")).to_have_count(0)

    bob = room.opened_on(room.guest)
    bob.page.locator("#rooms .sub a").click()
    bob.sees("in the sub")
    room.host.run("end", room.id)
    expect(sam.page.get_by_text("This room has ended.")).to_be_visible()


def test_long_messages_come_in_pieces_and_forgotten_ones_go(room):
    append(room.file, f"[10:00 ann] {'long ' * 5000}the end\n[10:01 ann] key hunter2\n")
    sam = room.invited()
    sam.sees("hunter2")
    sam.page.get_by_role("button", name="Show more").click()
    expect(sam.row("the end")).to_be_attached()
    room.host.run("forget", room.id, "--match", "hunter2")
    expect(sam.rows).to_have_count(1)
