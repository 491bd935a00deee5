"""What the page shows is what the room holds, from a relay and from a mirror alike."""

import re

from playwright.sync_api import expect

from tests.support.homes import append, arrives, content, until
from tests.web.browser import in_chromium

OFF_CENTRE = """(row) => {
    const middle = (each) => each.getBoundingClientRect().y + each.offsetHeight / 2;
    return Math.abs(middle(row) - middle(document.getElementById("scroller")));
}"""


@in_chromium
def test_a_guest_reads_searches_and_posts_while_the_host_is_down(room):
    mirror = room.join()
    room.host.run("allow", room.id, "ann")
    append(room.file, "[10:00 ann] the needle\n[10:01 ann] ready?\n")
    arrives(mirror, "ready?")
    sam = room.invited()
    sam.reply_to("the needle")
    earlier = set(room.guest.home.glob("files/*/answered.json"))
    sam.say("by number")
    until(lambda: set(room.guest.home.glob("files/*/answered.json")) - earlier)
    room.host.run("down")
    try:
        bob = room.opened_on(room.guest)
        bob.sees("ready?")
        expect(bob.page.locator("#banner")).to_contain_text("your machine's copy")
        expect(bob.row("by number").locator(".quote")).to_have_text("ann the needle")
        bob.row("by number").locator(".quote").click()
        expect(bob.row("the needle")).to_be_focused()
        expect(bob.search("needle")).to_have_count(1)
        bob.reply_to("ready?")
        bob.say("yes")
        expect(bob.row("yes").locator(".quote")).to_have_text("ann ready?")
        expect(bob.row("yes").locator(".receipt")).to_have_text("queued here for ann")
        bob.button("Open a sub-room").click()
        bob.page.keyboard.type("aside\n")
        expect(bob.page.locator("#title")).to_have_text("#aside")
        bob.page.close()
    finally:
        room.host.run("up")
    expect(sam.row("yes").locator(".quote")).to_have_text("ann ready?")
    expect(sam.page.locator("#rooms .sub")).to_contain_text("aside")
    assert content(room.file).count(b" bob] yes") == 1


def test_forgotten_text_leaves_the_rows_the_reply_bar_and_the_hits(room):
    mirror = room.join()
    filler = "".join(f"[10:01 ann] line {n}\n" for n in range(900))
    append(room.file, "[10:00 ann] the key is hunter2\n[10:00 ann] below it\n" + filler)
    arrives(mirror, "line 899")
    tabs = [room.invited(), room.opened_on(room.guest)]
    for tab in tabs:
        expect(tab.box).to_be_visible()
        tab.search("key").click()
        tab.reply_to("hunter2")
        expect(tab.page.locator("#replying")).to_contain_text("hunter2")
    room.host.run("forget", room.id, "--match", "hunter2")
    for tab in tabs:
        expect(tab.page.locator("#found")).to_have_text("No messages found")
        expect(tab.page.locator("body")).not_to_contain_text("hunter2")
        expect(tab.page.locator("#replying")).to_be_hidden()
        tab.sees("below it")


def test_days_rounds_marks_and_mentions_are_as_in_the_file(room):
    typed = "404. That is **it**\n- old\n+ new"
    append(
        room.file,
        "--- 2020-01-04 ---\n[09:00 ann] the first day, @ann/@human/@sam\n"
        "  ```py\n  --- 2020-01-05 ---\n  return 1\n  ```\n"
        "[09:01 ann] the same day, `@sam` `@human`\n"
        f"--- 2020-01-06 ---\n## Round 4 — ann → bob\n\n{typed}\n",
    )
    for tab in (room.invited(locale="en-GB"), room.opened_on(room.host, locale="en-GB")):
        last = tab.row("That is")
        expect(tab.rows.first).to_have_attribute("data-day", re.compile("4 January 2020"))
        expect(last).to_have_attribute("data-day", re.compile("6 January 2020"))
        expect(tab.page.locator("[data-day]")).to_have_count(2)
        expect(last.locator(".byline")).to_have_text("annRound 4 → bob")
        expect(tab.search("same").locator("time")).to_have_text("4 Jan 2020, 09:01")

        expect(tab.rows.first).to_contain_class("for-me")
        expect(tab.row("the same day")).not_to_contain_class("for-me")
        expect(tab.rows.first.locator(".mine")).to_have_count(1)
        expect(tab.rows.first.locator(".token-keyword")).to_have_text("return")

        expect(last.locator(".marker")).to_have_text(["404.", "-", "+"])
        last.hover()
        last.get_by_role("button", name="Source").click()
        expect(last.locator(".source")).to_have_js_property("textContent", typed)
        last.press("s")
        expect(last.locator("strong")).to_have_text("it")


def test_a_hit_is_centred_and_the_place_and_keyboard_are_kept(room):
    append(room.file, "".join(f"[10:{n % 60:02} ann] line {n}.\n" for n in range(2000)))
    room.host.run("sub", room.id, "side", "--as", "human")
    for tab in (room.invited(), room.opened_on(room.host)):
        keys, hit = tab.page.keyboard, tab.row("line 500.")
        tab.page.bring_to_front()
        expect(tab.box).to_be_focused()
        expect(tab.search("“line 500.”")).to_have_count(1)
        keys.press("ArrowDown")
        keys.press("Enter")
        expect(hit).to_be_focused()
        assert hit.evaluate(OFF_CENTRE) < 3

        keys.press("Escape")
        expect(tab.box).to_be_focused()
        keys.press("ArrowUp")
        expect(hit).to_be_focused()
        tab.listed("side").click()
        expect(tab.page.locator("#title")).to_have_text("#side")
        tab.page.evaluate("history.back()")
        expect(hit).to_be_focused()
        assert hit.evaluate(OFF_CENTRE) < 3

        keys.press("End")
        expect(tab.row("opened")).to_be_focused()
        tab.sees("opened")
