"""The page at a phone's size, by touch. Playwright can touch only in Chromium."""

from playwright.sync_api import expect

from tests.support.homes import append
from tests.web.browser import PHONE, in_chromium

pytestmark = in_chromium


def test_a_phone_in_light_and_dark(room):
    append(room.file, f"[10:00 ann] {'wide' * 200}\n  ```\n  {'code ' * 200}\n  ```\n")
    sam = room.invited(**PHONE)
    page = sam.page
    sam.sees("code")
    sam.box.tap()
    page.keyboard.type("one line\nfrom a phone")
    expect(sam.box).to_have_value("one line\nfrom a phone")
    page.get_by_role("button", name="Send").tap()
    sam.sees("from a phone")
    sam.row("from a phone").tap()
    sam.button("Reply").tap()
    sam.box.fill("an answer")
    sam.button("Send").tap()
    expect(sam.row("an answer").locator(".quote")).to_have_text("sam one line")
    sam.button("Search").tap()
    page.keyboard.type("widewide")
    page.locator(".hit").tap()
    expect(sam.row("widewide").locator(".byline")).to_be_in_viewport()
    widths = "[document.documentElement, scroller].map((each) => each.scrollWidth)"
    assert max(page.evaluate(widths)) <= 360

    page.get_by_role("button", name="Members").tap()
    expect(sam.member("human")).to_be_in_viewport()
    page.get_by_role("button", name="Close the members").tap()
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", "rgb(26, 28, 34)")
    page.get_by_role("button", name="Rooms").tap()
    page.get_by_role("button", name="light and dark").tap()
    page.reload()
    sam.sees("from a phone")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
