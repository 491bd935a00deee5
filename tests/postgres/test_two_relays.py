"""Two relay processes on one database. The host talks to one, and its guest to the other."""

import copy
import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tailroom.protocol import invites
from tests.deploy.proxies import balancer
from tests.postgres.cluster import PASSWORD
from tests.support.homes import Machines, append, arrives, content, free_port, until
from tests.support.relays import Api, RelayProcess


class Site:
    def __init__(self, machines, postgres):
        self.postgres, self.url = postgres, postgres.new_database()
        env = {"TAILROOM_DATABASE": self.url}
        self.one, self.other = (RelayProcess(machines(name), env=env) for name in ("one", "other"))
        self.relays = (self.one, self.other)
        self.host, self.guest = machines("host"), machines("guest")

    def share(self, room, host_url=None, guest_url=None):
        """The host's file and bob's. The key and its certificate are those of the other relay."""
        key = invites.decode_key(self.other.key)
        key.address.urls = [host_url or self.one.url]
        hosted = self.one.host(self.host, f"{room}.md", key=invites.encode_key(key))
        invite = invites.decode(self.host.invite(room, "bob"))
        invite.address.urls = [guest_url or self.other.url]
        return hosted, self.guest.join(invites.encode(invite))

    def apis(self, room, name):
        token = Api.invited(self.host, room, name).token
        return [Api(relay.url, token) for relay in self.relays]

    def cut_off_listeners(self):
        self.postgres.sql(
            self.url,
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
            "WHERE application_name = 'tailroom listener'",
        )

    def await_health(self):
        for relay in self.relays:
            until(lambda relay=relay: Api(relay.url).call("GET", "/healthz")[0] == 200)


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("site")) as machines:
        made = Site(machines, postgres)
        yield made
        for relay in made.relays:
            relay.stop()
            assert PASSWORD not in relay.log


class Burst:
    """Both sides write numbered lines without a pause, until the `with` block ends."""

    def __init__(self, hosted, joined):
        self._files = {"human": hosted, "bob": joined}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._write)
        self._count = 0

    def _write(self):
        while not self._stop.wait(0.005):
            for name, file in self._files.items():
                append(file, "".join(self._lines(name, self._count, self._count + 5)))
            self._count += 5

    def _lines(self, name, start, stop):
        return [f"[09:00 {name}] line {number}\n" for number in range(start, stop)]

    def flows(self):
        """Waits until a line that is not yet written has crossed each way."""
        later = self._count + 50
        for name, file in itertools.product(self._files, self._files.values()):
            arrives(file, self._lines(name, later, later + 1)[0])

    def __enter__(self):
        self._thread.start()
        self.flows()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def check(self, api, room):
        """Each file, and the relay's log, has every line once and in its writer's order."""
        for name, file in itertools.product(self._files, self._files.values()):
            arrives(file, self._lines(name, self._count - 1, self._count)[0])
        logged = [f"[09:00 {each['author']}] {each['text']}\n" for each in api.messages(room)]
        for found in (
            logged,
            *(content(f).decode().splitlines(True) for f in self._files.values()),
        ):
            assert len(found) == 2 * self._count
            for name in self._files:
                assert [line for line in found if name in line] == self._lines(name, 0, self._count)


def test_relays_show_one_certificate_take_one_key_and_share_presence(site):
    one, other = (invites.decode_key(relay.key) for relay in site.relays)
    assert (one.address.fingerprint, one.secret) == (other.address.fingerprint, other.secret)
    hosted, joined = site.share("seen")
    assert [site.host.status(hosted)["url"], site.guest.status(joined)["url"]] == [
        relay.url for relay in site.relays
    ]

    def online(api):
        return {m["name"] for m in api.get("/v1/rooms/seen/members")["members"] if m["online"]}

    apis = site.apis("seen", "cy")
    until(lambda: all({"human", "bob"} <= online(api) for api in apis))
    site.guest.run("leave", "seen")
    until(lambda: "bob" not in online(apis[0]))


def test_posts_to_both_relays_are_stored_once_and_seen_at_once(site):
    site.share("posts")
    apis = site.apis("posts", "cy")
    for number in range(20):
        posted = apis[number % 2].post("posts", "the same")
        assert apis[1 - number % 2].messages("posts", posted["id"] - 1)[0]["id"] == posted["id"]

    def post(number):
        # Each client id goes to both relays at the same moment.
        return apis[number % 2].post("posts", "the same", client_id=f"id{number // 2}")["id"]

    with ThreadPoolExecutor(8) as threads:
        ids = list(threads.map(post, range(120)))
    assert ids[::2] == ids[1::2] and len(set(ids)) == 60
    assert apis[0].texts("posts") == apis[1].texts("posts") == ["the same"] * 80


def test_a_revoked_seat_gets_nothing_from_a_relay_that_missed_the_news(site):
    hosted, joined = site.share("revoked")
    near, far = site.apis("revoked", "cy")
    far.post("revoked", "still here")
    site.host.run("deny", "revoked", "cy")
    assert far.refused("POST", "/v1/rooms/revoked/messages", {"text": "late"})[1] == "revoked"

    os.kill(site.other.process.pid, signal.SIGSTOP)
    try:
        site.cut_off_listeners()
        until(lambda: near.call("GET", "/v1/rooms/revoked/messages")[0] != 503)
        site.host.settled(hosted)
        site.host.run("deny", "revoked", "bob")
        append(hosted, "[09:00 human] secret\n")
        site.host.settled(hosted)
        append(joined, "[09:00 bob] too late\n")
    finally:
        os.kill(site.other.process.pid, signal.SIGCONT)
    until(lambda: "removed" in (site.guest.status(joined)["problem"] or ""))
    assert b"secret" not in content(joined)
    assert site.apis("revoked", "di")[1].texts("revoked") == ["still here", "secret"]


def test_a_database_crash_in_a_burst(site):
    with Burst(*site.share("crash")) as burst:
        site.postgres.crash()
        try:
            assert Api(site.one.url).call("GET", "/healthz")[0] == 503
        finally:
            site.postgres.start()
        burst.flows()
        site.await_health()
    burst.check(site.apis("crash", "cy")[0], "crash")


def test_a_database_that_lost_its_newest_lines_is_refilled(site):
    hosted, joined = site.share("rolled")
    for text in ("kept", "lost"):
        append(hosted, f"[09:00 human] {text}\n")
        arrives(joined, text)
    lost = "FROM tailroom_entries WHERE position('human] lost' IN body) > 0"
    site.postgres.sql(site.url, f"DELETE {lost}")
    site.cut_off_listeners()
    until(lambda: site.postgres.sql(site.url, f"SELECT count(*) {lost}") == "1")
    append(joined, "[09:00 bob] after\n")
    arrives(hosted, "after")
    for api in site.apis("rolled", "cy"):
        until(lambda api=api: sorted(api.texts("rolled")) == ["after", "kept", "lost"])
    assert sorted(content(hosted).split(b"\n")) == sorted(content(joined).split(b"\n"))


def test_a_room_deleted_at_one_relay_closes_at_the_other(site):
    _, joined = site.share("deleted")
    site.one.admin("delete", "deleted")
    until(lambda: "no such room" in (site.guest.status(joined)["problem"] or ""))


def test_killing_each_relay_in_a_burst_behind_a_balancer(site, machines, tmp_path):
    # Homes that know no way but the balancer.
    site = copy.copy(site)
    site.host, site.guest = machines("host"), machines("guest")
    port = free_port()
    url = f"https://127.0.0.1:{port}"
    with balancer(tmp_path, port, *(relay.url.removeprefix("https://") for relay in site.relays)):
        with Burst(*site.share("killed", url, url)) as burst:
            for relay in site.relays:
                relay.kill()
                burst.flows()
                relay.start()
        burst.check(site.apis("killed", "cy")[0], "killed")
