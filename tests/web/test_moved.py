import re

import pytest
from playwright.sync_api import expect

from tests.support.homes import arrives
from tests.support.relays import RelayProcess

pytestmark = pytest.mark.outside


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_browser_takes_its_seat_to_a_new_relay_where_a_second_owner_invites(room, machines):
    mirror, sam = room.join("human", "--owner"), room.invited()
    sam.say("before")
    arrives(mirror, "before")
    room.host.run("host", room.file, "--relay", RelayProcess(machines("new")).key)
    status = sam.page.locator("body")
    expect(status).to_contain_text("has moved")
    sam = room.open(re.search(r"https://\S+#invite=[\w.-]*\w", status.inner_text())[0])
    sam.sees("before")
    sam.say("after")
    arrives(mirror, "sam] after")

    room.host.run("down")
    owner = room.opened_on(room.guest)
    owner.button("Invite someone").press("Enter")
    owner.page.keyboard.type("tom\n")
    room.open(owner.dialog.get_by_label("The invite").input_value()).sees("after")


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_local_page_follows_its_file_under_the_same_name(room):
    mirror = room.join()
    room.host.run("allow", room.id, "ann")
    ann = room.opened_on(room.host, "--as", "ann")
    ann.say("before")
    arrives(mirror, "ann] before")
    room.host.run("move", room.id, f"moved-{room.id}.md")
    room.guest.run("say", mirror, "hello")
    ann.sees("hello")
    ann.say("after")
    arrives(mirror, "] after")
    assert "ann] after" in mirror.read_text()
