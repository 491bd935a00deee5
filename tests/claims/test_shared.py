"""Claims that a relay judges."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agents.support import chat_in, stop
from tests.claims.support import claim, held, in_clone, race, repository
from tests.postgres.test_two_relays import Site
from tests.support.homes import arrives, content, until
from tests.support.networks import Gate, on_folder
from tests.support.relays import Api, RelayProcess
from tests.support.sandboxes import claude, codex, inside, machines_apart, spare_folders

CLAIMS = "/v1/rooms/chat/claims"


def test_of_two_machines_one_is_granted_and_deny_ends_claims(pair):
    a, b = in_clone(pair.a), in_clone(pair.b)
    for path in ("x", "y"):
        winner = race(path, (a, "chat", "human"), (b, "chat", "bob"))
        for file in (pair.file_a, pair.file_b):
            arrives(file, f"{winner}] ⟨claims⟩ `{path}` for 30m\n")
    assert claim(b, "chat", "bob", "src")["granted"]
    assert held(b, "chat")["src"] == "bob" and b"`src`" in content(pair.file_b)
    assert "only as bob" in b.fails("claim", "chat", "z", "--as", "human")
    assert claim(a, "chat", "human", "src/app.py")["holder"] == "bob"
    a.run("deny", "chat", "bob")
    a.run("allow", "chat", "bob")
    assert claim(a, "chat", "human", "src/app.py")["granted"]
    assert set(held(a, "chat").values()) == {"human"}


def test_claims_outlast_the_relay_and_an_unconfirmed_one_is_settled(pair):
    a, b = in_clone(pair.a), in_clone(pair.b)
    assert claim(b, "chat", "bob", "old")["granted"] and claim(a, "chat", "human", "x")["granted"]
    until(lambda: "x" in held(b, "chat"))
    a.run("down")
    won = claim(b, "chat", "bob", "free")
    assert (won["granted"], won["status"], won["holder"]) == (False, "unconfirmed", None)
    b.run("down")
    assert claim(b, "chat", "bob", "x")["holder"] == "human"
    assert "unconfirmed" in b.run("claim", "chat", "wanted").stdout
    assert claim(b, "chat", "bob#2", "wanted")["holder"] == "bob"
    assert "unconfirmed" in b.run("release", "chat", "old").stdout
    listed = {each["path"]: each["confirmed"] for each in b.json("claims", "chat")["claims"]}
    assert listed == {"free": False, "wanted": False, "x": True}

    a.run("up")
    assert claim(a, "chat", "human", "old")["holder"] == "bob"
    assert claim(a, "chat", "human", "wanted")["granted"]
    b.run("up")
    settled = {"free": "bob", "wanted": "human", "x": "human"}
    until(lambda: held(a, "chat") == held(b, "chat") == settled, lambda: held(b, "chat"))
    told = stop(b, pair.file_b, "bob")
    assert "claim on `wanted` lost: human holds `wanted`" in told and told.count("lost") == 1
    pair.flush()
    assert b"lost" not in content(pair.file_a)


def test_a_claim_lasts_its_time_whatever_the_relays_clock_says(machines, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import time\nreal = time.time\ntime.time = lambda: real() - 7200\n"
    )
    relay = RelayProcess(machines("relay"), env={"PYTHONPATH": str(tmp_path)})
    home = in_clone(machines("a"))
    relay.host(home)
    home.run("allow", "chat", "ann")
    [granted] = claim(home, "chat", "ann", "long", "--for", "1h")["claims"]
    [listed] = home.json("claims", "chat")["claims"]
    assert all(3500 < each["seconds_left"] < 3602 for each in (granted, listed))
    assert claim(home, "chat", "ann", "brief", "--for", "0.5s")["granted"]
    until(lambda: "brief" not in held(home, "chat"))
    until(lambda: claim(home, "chat", "human", "brief")["granted"])


def test_tokens_claim_over_http_and_by_the_commands(machines):
    host, job = in_clone(machines("host")), in_clone(machines("job"))
    file = chat_in(host)
    assert claim(host, file, "ann", "before")["granted"]
    host.host()
    api, reader = Api.invited(host, "chat", "cy"), Api.invited(host, "chat", "ro", "--read-only")
    until(lambda: [each["holder"] for each in reader.get(CLAIMS)["claims"]] == ["ann"])
    status, answer = api.call("POST", CLAIMS, {"paths": ["./src/", "docs"], "seconds": 60})
    assert status == 200 and [each["path"] for each in answer["claims"]] == ["src", "docs"]
    status, answer = api.call("POST", CLAIMS, {"paths": ["before/x"]})
    assert (status, answer["granted"], answer["holder"]) == (409, False, "ann")
    assert reader.refused("POST", CLAIMS, {"paths": ["r"]}) == (403, "read_only")
    for body in ({"paths": ["/etc"]}, {"paths": ["a/../.."]}, {"paths": ["a"], "seconds": 0}, {}):
        assert api.refused("POST", CLAIMS, body) == (400, "bad_request")
    assert api.refused("POST", f"{CLAIMS}/release", {"path": "docs"}) == (400, "bad_request")
    assert api.call("POST", f"{CLAIMS}/release", {"paths": ["docs"]})[0] == 200

    made = host.json("invite", "chat", "ci", "--token")
    env = made["environment"]
    assert claim(job, "chat", "ci", "src/app.py", env=env)["holder"] == "cy"
    assert claim(job, "chat", "ci", "docs", env=env)["granted"]
    assert held(job, "chat", env=env) == {"before": "ann", "docs": "ci", "src": "cy"}
    assert job.corrwait("chat", "--timeout", 0, env=env)["reason"] == "TIMEOUT"
    assert claim(job, "chat", "ci", command="release", env=env)["claims"][0]["path"] == "docs"
    assert not job.home.exists()


def test_of_two_relays_on_one_database_one_grants(machines, postgres):
    site = Site(machines, postgres)
    site.share("chat")
    apis = [site.apis("chat", "ann")[0], site.apis("chat", "cy")[1]]
    with ThreadPoolExecutor(2) as pool:
        for turn in range(15):
            asked = [pool.submit(api.call, "POST", CLAIMS, {"paths": [str(turn)]}) for api in apis]
            assert sorted(each.result()[0] for each in asked) == [200, 409]
    until(lambda: len(held(site.host, "chat")) == len(held(site.guest, "chat")) == 15)


@pytest.mark.parametrize("sandbox", [codex, claude])
def test_a_sandbox_claims_under_the_names_that_it_can_post_under(sandbox):
    with machines_apart() as machine:
        a, b = machine("a"), machine("b")
        box = inside(b, sandbox)
        file = chat_in(box, name="local.md")
        repository(box.folder)
        assert claim(box, file, "ann", "src")["granted"] and held(b, file) == {"src": "ann"}
        b.host("work/local.md")
        assert claim(box, file, "ann", "docs")["granted"]

        a.host()
        mirror = b.join(a.invite("chat", "bob"))
        b.join(a.invite("chat", "pat", "--human"))
        assert claim(in_clone(a), "chat", "human", "docs")["granted"]
        assert claim(box, "chat", "bob", "src")["granted"]
        assert claim(box, "chat", "bob", "docs/a.md")["holder"] == "human"
        assert "cannot claim as pat" in box.fails("claim", "chat", "x", "--as", "pat")
        [spare] = spare_folders(b, mirror)
        forged = {"name": "pat", "paths": ["x"], "seconds": 60, "at": 9e9, "deadline": 9e9}
        (spare / "1.claim").write_text(json.dumps(forged | {"version": 1}))
        (spare / "2.claim").write_text(json.dumps(forged | {"paths": 7, "version": 1}))
        until(lambda: not list(spare.glob("*.claim")))
        assert held(box, "chat") == {"docs": "human", "src": "bob"}
        assert "Traceback" not in b.log


def test_both_sides_are_told_that_a_shared_folder_carries_no_claims(machines):
    a, b = in_clone(machines("a")), in_clone(machines("b"))
    (shared := machines.folder / "shared").mkdir()
    with Gate() as gate:
        _, mirror = on_folder(gate, a, b, shared)
        until(lambda: "now: bob;" in a.run("claim", "chat", "x", "--as", "human").stderr)
        arrives(mirror, "⟨claims⟩")
        assert "carries no claims" in b.run("claims", "chat").stderr
        told = b.run("claim", "chat", "x", "--json")
        assert json.loads(told.stdout)["status"] == "unconfirmed"
        assert "carries no claims" in told.stderr
        gate.open()
        arrives(mirror, "lost: human holds `x`")
        assert not a.run("claim", "chat", "y", "--as", "human").stderr
