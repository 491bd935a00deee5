"""The pure parts: ranking, URL updates, broker URLs and sequencing."""

import random
from ipaddress import ip_interface

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailroom.bridge.transport import relay_urls
from tailroom.errors import TailroomError
from tailroom.join.interfaces import InterfaceAddress, rank
from tailroom.mqtt import broker_url, retransmit


def address(interface, text, **flags):
    parsed = ip_interface(text)
    return InterfaceAddress(interface, parsed.ip, parsed.network.prefixlen, **flags)


LAPTOP = [
    address("tun0", "10.8.0.2/24", gateway=True),
    address("docker0", "172.17.0.1/16"),
    address("br-0123456789ab", "172.18.0.1/16"),
    address("utun3", "100.101.102.103/32"),
    address("eth1", "169.254.3.4/16"),
    address("eth2", "192.168.9.1/24", up=False),
    address("eth3", "10.0.0.1/30"),
    address("wlan0", "fe80::1/64"),
    *(address("wlan0", f"2001:db8::{n}/64") for n in (1, 2, 3)),
    address("wlan0", "192.168.1.7/24"),
    address("lo", "127.0.0.1/8"),
]


def offered(found, listen=""):
    return [(str(each.ip), each.kind) for each, place in rank(found, listen) if place]


@given(st.permutations(LAPTOP))
def test_the_lan_leads_and_what_no_guest_can_reach_is_left_out(found):
    assert offered(found) == [
        ("192.168.1.7", "lan"),
        ("2001:db8::1", "lan"),
        ("2001:db8::2", "lan"),
        ("10.0.0.1", "direct"),
        ("100.101.102.103", "tailscale"),
        ("10.8.0.2", "vpn"),
    ]
    assert len(rank(found)) == len(LAPTOP)


def test_only_what_the_relay_listens_on_is_offered():
    assert not any(":" in ip for ip, _ in offered(LAPTOP, "0.0.0.0"))
    assert [ip for ip, _ in offered(LAPTOP, "::")] == ["2001:db8::1", "2001:db8::2"]


def test_the_default_route_tells_a_lan_from_its_lookalikes():
    assert address("eth0", "172.17.0.2/16", gateway=True).kind == "lan"
    assert address("wwan0", "100.70.0.2/30", gateway=True).kind == "lan"
    assert address("br-lan", "192.168.1.1/24").kind == "lan"


def test_new_urls_lead_but_a_tunnel_is_kept():
    tunnel, old, new = "https://localhost:9", "https://10.0.0.1:7475", "https://10.0.0.2:7475"
    assert relay_urls.updated([tunnel, old], [new], tunnel) == [tunnel, new, old]
    assert relay_urls.updated([old], ["unix:/run/other", "http://10.0.0.3"], old) == [old]


def test_a_moving_relay_leaves_few_urls_behind():
    urls = ["https://forwarded.example"]
    for n in range(50):
        urls = relay_urls.updated(urls, [f"https://10.0.0.{n}"], "https://forwarded.example")
    assert len(urls) == 5 and urls[:2] == ["https://10.0.0.49", "https://forwarded.example"]


def test_a_password_comes_from_the_environment_and_stays_out_of_invites(monkeypatch):
    monkeypatch.setenv(broker_url.PASSWORD_VARIABLE, "p@ss/w#rd")
    url = broker_url.checked("mqtts://ann@[::1]")
    assert url == broker_url.for_invite(url, True) == "mqtts://ann:p%40ss%2Fw%23rd@[::1]"
    assert broker_url.for_invite(url, False) == "mqtts://ann@[::1]"
    assert (broker_url.shown(url), broker_url.endpoint(url)) == ("mqtts://[::1]", ("::1", 8883))


@pytest.mark.parametrize("url", ["host", "http://h", "mqtt://h:x", "mqtt://[", "mqtt://a:s#t@h"])
def test_a_bad_broker_url_is_refused(url):
    with pytest.raises(TailroomError, match="--mqtt takes"):
        broker_url.checked(url)


@pytest.mark.parametrize("seed", range(20))
def test_a_stream_survives_drops_repeats_and_reordering(seed):
    rng = random.Random(seed)
    ends = [retransmit.Sequencer(bytes([n]) * 8) for n in (0, 1)]
    sent, got, flying = [b"", b""], [b"", b""], []

    def post(side, packets):
        flying.extend((1 - side, each) for each in packets for _ in range(rng.choice([0, 1, 1, 2])))

    for step in range(30_000):
        side = rng.randrange(2)
        if step < 100:
            data = rng.randbytes(rng.choice([1, 50, 70_000]))
            sent[side] += data
            ends[side].unsent += data
            post(side, ends[side].flush(step / 100))
        if flying:
            side, packet = flying.pop(rng.randrange(len(flying)))
            post(side, ends[side].hear(retransmit.decode(packet.encode()), step / 100))
            got[1 - side] += ends[side].take()
        else:
            post(side, [*ends[side].remind(), ends[side].acknowledgement()])
    assert got == sent


def test_a_late_acknowledgement_costs_a_question_and_makes_chunks_smaller():
    sender, reader = (retransmit.Sequencer(bytes([n]) * 8) for n in (0, 1))
    sender.unsent += bytes(1 << 20)
    first, *queued = sender.flush(0)
    reader.hear(first, 0)
    reader.take()
    queued += sender.hear(reader.acknowledgement(), 0.1)
    [question] = sender.remind()
    assert not question.chunk
    for packet in (*queued, question):
        reader.hear(packet, 5)
    assert len(reader.take()) == sum(len(packet.chunk) for packet in queued)
    following = sender.hear(reader.acknowledgement(), 5)
    assert following[0].seq == queued[-1].seq + 1 and len(following[0].chunk) < len(first.chunk)
