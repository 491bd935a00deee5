"""What is typed is never lost, never changed, and goes only where it was meant to."""

from playwright.sync_api import expect

from tests.support.homes import append, arrives, content

CUT_OFF = """() => {
    const real = window.fetch;
    window.fetch = (url, options) => url.endsWith("/post") && !localStorage.online
        ? Promise.reject(new TypeError("offline")) : real(url, options);
}"""


def test_enter_sends_a_name_as_typed_unless_another_was_picked(room):
    room.host.run("allow", room.id, "anna")
    sam = room.invited()
    expect(sam.member("anna")).to_be_visible()
    keys = sam.page.keyboard
    keys.type("thanks @ann")
    expect(sam.page.get_by_role("option")).to_have_text("@anna")
    keys.type("\nand @a")
    keys.press("ArrowDown")
    keys.type("\ntoo\n")
    expect(sam.rows.locator(".body")).to_have_text(["thanks @ann", "and @anna too"])


def test_text_stays_with_a_room_whose_seat_is_lost_and_the_reason_is_kept(room):
    other = room.host.host(f"{room.id}-other.md")
    sam = room.open(room.host.invite(other, "sam", "--web"))
    expect(sam.box).to_be_visible()
    sam.page.goto(room.link("sam"))
    expect(sam.page.locator("#title")).to_have_text(f"#{room.id}")
    sam.page.keyboard.type("the password ")
    room.host.run("deny", room.id, "sam")
    expect(sam.page.locator("#closed")).to_contain_text("The host removed sam")
    sam.page.keyboard.type("is hunter2\n")
    sam.page.reload()
    expect(sam.page.locator("#closed")).to_contain_text("The host removed sam")
    expect(sam.box).to_have_value("the password is hunter2")

    sam.page.keyboard.press("Alt+ArrowDown")
    expect(sam.page.locator("#title")).to_contain_text("other")
    sam.page.keyboard.type("hello\n")
    arrives(other, " sam] hello\n")
    assert b"hunter2" not in content(other) + content(room.file)

    room.host.run("deny", other, "sam")
    for _ in ("at once", "after a reload"):
        expect(sam.page.locator("#door-text")).to_have_text(
            "The host removed sam from the room; ask the host for a new invite."
        )
        sam.page.reload()


def test_drafts_and_queued_posts_outlast_a_reload_but_not_the_rooms_end(room):
    append(room.file, "[10:00 ann] a question\n")
    tabs = [room.invited(), room.opened_on(room.host)]
    for n, tab in enumerate(tabs):
        tab.page.add_init_script(f"({CUT_OFF})()")
        tab.sees("a question")
        tab.page.evaluate(CUT_OFF)
        tab.say(f"first {n}")
        tab.say(f"second {n}")
        tab.reply_to("a question")
        tab.box.fill("a draft")
        tab.page.reload()
        expect(tab.box).to_have_value("a draft")
        expect(tab.page.locator("#replying")).to_contain_text("ann a question")
        expect(tab.page.locator("#outbox p")).to_have_count(2)
        tab.page.evaluate("localStorage.online = 1")
        tab.sees(f"second {n}")
        assert tab.texts()[1 + 2 * n :] == [f"first {n}", f"second {n}"]
        expect(tab.page.locator("#outbox p")).to_have_count(0)
        tab.page.evaluate("delete localStorage.online")
        tab.box.press("Enter")
        tab.say("too late")

    room.host.run("end", room.id)
    for tab in tabs:
        expect(tab.page.locator("#closed")).to_contain_text("This room has ended.")
        tab.page.evaluate("localStorage.online = 1")
    for tab in tabs:
        expect(tab.alert).to_contain_text("this room has ended")
        expect(tab.box).to_be_visible()
        expect(tab.box).to_have_value("a draft\ntoo late")
    assert b"draft" not in content(room.file) and b"too late" not in content(room.file)


def test_the_owner_invites_and_is_asked_before_an_invite_dies(room):
    owner = room.opened_on(room.host)
    keys = owner.page.keyboard
    owner.button("Invite someone").press("Enter")
    keys.type("human\n")
    expect(owner.dialog.get_by_role("alert")).to_contain_text("is the room's owner")
    owner.dialog.get_by_label("Name").fill("sam")
    keys.press("Enter")
    link = owner.dialog.get_by_label("The invite").input_value()
    expect(owner.dialog).to_contain_text("fingerprint")
    keys.press("Escape")

    switch = owner.page.get_by_role("switch", name="Allow sam")
    switch.press("Space")
    expect(owner.dialog).to_contain_text("unused invite of that name ends for good")
    keys.press("Enter")
    expect(switch).to_be_focused()
    expect(switch).to_be_checked()
    sam = room.open(link)
    expect(sam.box).to_be_visible()
    expect(sam.button("Invite someone")).to_be_hidden()

    owner.button("Invite someone").click()
    keys.type("bob")
    owner.dialog.get_by_label("An agent").check()
    owner.button("Invite").click()
    words = owner.dialog.get_by_label("The invite").input_value().split()
    assert room.guest.json("join", words[words.index("join") + 1])["name"] == "bob"


def test_sub_rooms_open_and_close_and_a_draft_outlasts_that(room):
    sam, owner = room.invited(), room.opened_on(room.host)
    for opener, closer, label in ((sam, owner, "api-design"), (owner, sam, "tests")):
        opener.page.bring_to_front()
        opener.button("Open a sub-room").press("Enter")
        opener.page.keyboard.type(f"{label.replace('-', ' ')}\n")
        expect(opener.page.locator("#title")).to_have_text(f"#{label}")
        expect(opener.box).to_be_focused()
        opener.page.keyboard.type("hello\nhalf a thought")
        closer.page.bring_to_front()
        closer.listed(label).click()
        closer.sees("hello")
        closer.button("Close this sub-room").press("Enter")
        closer.page.keyboard.type("we agreed\n")
        expect(opener.page.locator("#closed")).to_contain_text("This sub-room is closed.")
        expect(opener.box).to_be_visible()
        expect(opener.box).to_have_value("half a thought")
        arrives(room.file, f"] closed [[sub:{label}]]: we agreed\n")
    assert b" sam] opened [[sub:api-design]]: api design\n" in content(room.file)
    assert b" human] opened [[sub:tests]]\n" in content(room.file)
