"""The page, as messages are continued and edited, and for a reader in another time zone."""

from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.support.homes import append, arrives, content, replace
from tests.support.relays import Api
from tests.web.browser import in_chromium


@in_chromium
def test_a_message_changes_in_place_and_shows_that_it_was_edited(room):
    mirror, tab = room.join(), room.invited()
    tabs = [tab, room.opened_on(room.guest), editor := room.opened_on(room.host)]
    append(room.file, "[09:59 ann] the key is sk-X\n")
    arrives(mirror, "sk-X")
    append(mirror, "[10:00 bob] the patch:\n```\none\n")
    tab.sees("the patch")
    append(room.file, "[10:01 ann] stop\n")
    arrives(mirror, "stop")
    tab.sees("stop")
    append(mirror, "two\n```\n")
    for tab in tabs:
        expect(tab.row("the patch").locator("pre")).to_have_text("one\ntwo")
    editor.sees("sk-X")
    identities = [tab.row("sk-X").get_attribute("id") for tab in tabs]

    replace(room.file, content(room.file).decode().replace("sk-X", "in the vault"))
    for tab, identity in zip(tabs, identities, strict=True):
        for _ in ("as it comes", "after a reload"):
            expect(tab.rows.first.locator(".body")).to_have_text("the key is in the vault")
            expect(tab.rows.first).to_have_id(identity)
            expect(tab.rows.locator(".author")).to_have_text(["ann", "bob", "ann"])
            expect(tab.rows.locator(".edited")).to_have_count(1)
            expect(tab.rows.first.locator(".edited")).to_be_visible()
            tab.page.reload()
        tab.sees("stop")
        expect(tab.search("vault").locator(".edited")).to_be_visible()
        for words in ("vault", "the patch"):
            tab.row(words).press("s")
            expect(tab.row(words).locator(".source")).to_be_visible()


def test_a_time_that_is_known_shows_in_the_readers_zone(room):
    tab = room.invited(timezone_id="Asia/Kathmandu")
    posted = Api.invited(room.host, room.id, "ci").post(room.id, "now")
    append(room.file, "[2020-01-04 09:15 ann] long ago\n")
    expect(tab.row("long ago").locator("time")).to_have_text("2020-01-04 09:15")
    there = datetime.fromisoformat(posted["time"]).astimezone(ZoneInfo("Asia/Kathmandu"))
    hour, minute = map(int, tab.row("now").locator("time").text_content().split(":"))
    assert (there.hour * 60 + there.minute - hour * 60 - minute) % 1440 in (0, 1)
