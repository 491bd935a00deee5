"""Attachments: adding them to a draft, previews and downloads."""

import random
from pathlib import Path

import segno
from playwright.sync_api import expect

from tailroom.chat.attachments import MAX_SIZE, SMALL, Attachment
from tests.support.homes import append, content
from tests.web.browser import PHONE, TOKEN, in_chromium

HAND_OVER = """(box, [kind, name, text]) => {
    const data = new DataTransfer();
    data.items.add(new File([text], name));
    const event = new Event(kind, {bubbles: true, cancelable: true});
    box.dispatchEvent(Object.assign(event, {dataTransfer: data, clipboardData: data}));
}"""
RUNS = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="localStorage.ran=1"/>'


def made(room, name, data):
    path = room.host.folder / room.id / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


def picture(room):
    segno.make_qr("a picture").save(path := made(room, "shot.png", b""), scale=4)
    return path


def pick(tab, *paths):
    expect(tab.box).to_be_visible()
    tab.page.locator("#picker").set_input_files(paths)


def card(tab, name):
    return tab.page.locator(".file", has=tab.page.get_by_text(name, exact=True))


def saved(tab, name):
    with tab.page.expect_download() as started:
        card(tab, name).locator(".save").press("Enter")
    assert started.value.suggested_filename == name
    assert tab.page.evaluate(TOKEN) not in started.value.url
    return content(started.value.path())


def test_files_cross_both_ways_and_never_run_as_the_page(room):
    shot, lie = picture(room), made(room, "lie.png", RUNS.encode())
    sam, owner = room.invited(), room.opened_on(room.host)
    for sender, reader, name in ((sam, owner, "é.html"), (owner, sam, "a.svg")):
        sender.page.bring_to_front()
        pick(sender, shot if sender is sam else lie)
        sender.box.evaluate(HAND_OVER, ["drop", name, RUNS + name])
        sender.box.evaluate(HAND_OVER, ["paste", "secret.txt", "unwanted"])
        sender.button("Remove secret.txt").press("Enter")
        expect(sender.button("Send")).to_be_enabled()
        sender.say("look" if sender is sam else "")
        expect(sender.page.locator("#tray")).to_be_hidden()
        reader.page.bring_to_front()
        assert saved(reader, name) == (RUNS + name).encode()
    assert b"secret.txt" not in content(room.file)
    for tab in (owner, sam):
        tab.page.bring_to_front()
        expect(card(tab, "shot.png").locator("img")).to_have_js_property("naturalWidth", 116)
        expect(card(tab, "lie.png")).to_contain_text("this is not an image")
        expect(tab.page.locator("#messages img")).to_have_count(1)
        assert tab.texts() == ["look", ""]
        assert tab.page.evaluate("localStorage.ran") is None

    sam.button("Enlarge shot.png").press("Enter")
    expect(sam.dialog.locator("img")).to_be_visible()
    room.host.run("forget", room.id, "--match", "look")
    for tab in (owner, sam):
        expect(tab.page.locator("img[src^=blob]")).to_have_count(0)
        expect(tab.page.locator(".file b")).to_have_text(["lie.png", "a.svg"])


@in_chromium
def test_a_drafts_files_stay_with_their_room_on_a_phone(room):
    room.host.run("sub", room.id, "side", "--as", "human")
    sam, held = room.invited(**PHONE), []
    page, tray = sam.page, sam.page.locator("#tray li")

    def go_to(label):
        sam.button("Rooms").tap()
        sam.listed(label).tap()
        expect(page.locator("#title")).to_have_text(f"#{label}")

    with made(room, "vast.iso", b"").open("r+b") as vast:
        vast.truncate(MAX_SIZE + 1)
    with page.expect_file_chooser() as chooser:
        sam.button("Attach files").tap()
    chooser.value.set_files(vast.name)
    expect(sam.alert).to_contain_text("vast.iso has 1,073,741,825 bytes, over the limit of 1 GiB")
    pick(sam, *[picture(room)] * 33)
    expect(sam.alert).to_contain_text("at most 32 attachments")
    expect(tray).to_have_count(0)

    page.route("**/web/upload/**", lambda route: held.append(route))
    with page.expect_request("**/web/upload/**"):
        pick(sam, picture(room))
    expect(page.get_by_role("progressbar", name="Uploading shot.png")).to_be_visible()
    sam.box.fill("too early")
    sam.box.press("Control+Enter")
    expect(sam.alert).to_contain_text("shot.png is not uploaded yet")
    held.pop().abort()
    with page.expect_request("**/web/upload/**"):
        sam.button("Retry").tap()
    go_to("side")
    with page.expect_response("**/web/upload/**"):
        held.pop().continue_()
    page.wait_for_function("() => Object.values(localStorage).join().includes('shot.png')")
    expect(tray).to_have_count(0)
    page.reload()
    go_to(room.id)
    expect(tray).to_contain_text("shot.png")
    sam.button("Send").tap()
    expect(card(sam, "shot.png").locator("img")).to_be_in_viewport()
    assert page.evaluate("scroller.scrollWidth") <= 360
    number = sam.row("too early").get_attribute("id")[1:]
    path = room.host.run("get", room.id, number).stdout.splitlines()[-1]
    assert content(Path(path)) == content(picture(room))


@in_chromium
def test_a_large_file_is_fetched_when_asked_for_and_a_missing_one_says_so(room):
    room.join()
    data = random.Random(1).randbytes(SMALL + 1)
    append(room.file, f"[10:00 ann] {Attachment('lost.txt', 5, 'a' * 64).line}\n")
    room.host.run("say", room.id, "--as", "human", "--attach", made(room, "big.bin", data))
    sam, bob = room.invited(), room.opened_on(room.guest)
    expect(card(sam, "lost.txt")).to_contain_text("Not on the relay")
    expect(card(bob, "big.bin")).to_contain_text("8.0 MiB · Fetched when you download it")
    assert saved(bob, "big.bin") == data
    expect(card(bob, "lost.txt")).to_have_attribute("data-state", "missing")
