"""An urgent mention, while a wake waits for a file."""

from tailroom.chat.attachments import SMALL
from tests.attachments.support import attach, made
from tests.support.homes import until
from tests.support.networks import host_behind
from tests.support.slow_link import SlowLink


def test_it_ends_the_wait_and_comes_in_the_same_wake(machines):
    a, b = machines("a"), machines("b")
    with SlowLink(60_000) as link:
        file = host_behind(link, a)
        mirror = b.join(a.invite("chat", "bob"))
        woken = b.start_waiting(mirror, "bob")
        attach(a, file, made(a, "big", min(SMALL, 2_000_000)), name="human", text="@bob read")
        until(lambda: link.bytes > 50_000, "the download to begin")
        a.run("say", file, "@@@bob STOP", "--as", "human")
        said = woken()
    assert "@bob read" in said["newContent"] and "STOP" in said["newContent"]
    assert (said["priority"], said["missing"][0]["names"]) == ("urgent", ["big"])
