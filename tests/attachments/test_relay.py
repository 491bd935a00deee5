"""The HTTP API, jobs with a token, quotas, backups and moving, on both kinds of database."""

import os
import time
from pathlib import Path

from blake3 import blake3

from tests.attachments.support import LARGE, attach, contents, copies, got, last_id, made
from tests.support.homes import arrives, until
from tests.support.relays import Api, RelayProcess

FILES, MESSAGES = "/v1/rooms/chat/attachments", "/v1/rooms/chat/messages"


def id_of(data):
    return f"{blake3(data).hexdigest()}-{len(data)}"


def download(api, data, query="", **headers):
    with api.open("GET", f"{FILES}/{id_of(data)}?{query}", headers=headers) as response:
        return response.status, response.read(), response.headers


def test_the_http_api(local):
    file = local.host()
    api, reader = (Api.invited(local, "chat", *each) for each in (["ci"], ["ro", "--read-only"]))
    page = b"<script>alert(1)</script>"
    status, stored = api.call("POST", f"{FILES}?name=../%22%0D%0Ax%C3%A9.html", page)
    assert (status, stored["name"], stored["id"]) == (201, "_  xé.html", id_of(page))
    assert api.post("chat", "", attachments=[stored])["attachments"] == [stored]
    arrives(file, "xé.html")
    assert got(local, file) == [page]

    status, body, headers = download(reader, page, "name=%22%0D%0Ax%C3%A9.html")
    assert (status, body, headers["Content-Type"]) == (200, page, "application/octet-stream")
    assert headers["Content-Disposition"].startswith('attachment; filename="_  x_.html"')
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]
    assert download(api, page, Range="bytes=8-12")[:2] == (206, b"alert")
    assert download(api, page, Range="bytes=99-")[0] == 416

    part = f"{FILES}/{id_of(b'abcd')}"
    assert api.call("PUT", part, b"ab") == (200, {"size": 2, "is_whole": False})
    assert api.refused("GET", part) == (409, "incomplete")
    half = {"name": "x", "size": 4, "blake3": id_of(b"abcd")[:64]}
    assert api.refused("POST", MESSAGES, {"text": "", "attachments": [half]})[1] == "unknown_file"
    assert api.refused("PUT", f"{part}?start=2", b"cde") == (400, "bad_request")
    assert api.refused("PUT", f"{part}?start=2", b"xx") == (400, "bad_hash")
    assert api.call("PUT", part, b"abcd") == (200, {"size": 4, "is_whole": True})
    assert api.refused("PUT", f"{FILES}/{'0' * 64}-{2 << 30}", b"") == (413, "too_large")
    with api.open("POST", FILES, headers={"Content-Length": str(2 << 30)}) as response:
        assert response.status == 413
    assert api.refused("GET", f"{FILES}/..%2Frelay.db") == (400, "bad_request")
    assert reader.refused("POST", FILES, b"x") == reader.refused("PUT", part) == (403, "read_only")
    assert Api(api.url).refused("GET", part) == (401, "unauthorized")
    local.run("deny", "chat", "ci")
    assert api.refused("GET", part) == (403, "revoked")


def test_a_job_with_only_a_token(machines, local):
    file, temporary = local.host(), machines.folder / "tmp"
    temporary.mkdir()
    environment = local.json("invite", "chat", "ci", "--token")["environment"]
    job = machines("job", TMPDIR=str(temporary), **environment)
    sent = [made(job, "report.xml"), made(job, "empty", 0), made(job, "build.zip", LARGE)]
    attach(job, "chat", *sent)
    arrives(file, "build.zip")
    assert got(local, file) == contents(sent)

    job.corrwait("chat", "--skip")
    back = [made(local, "shot.png"), made(local, "data.bin", LARGE)]
    attach(local, file, *back, name="human")
    [message] = job.corrwait("chat", "--messages")["messages"]
    assert contents(message["files"]) == contents(back[:1])
    assert message["missing"] == [
        {"names": ["data.bin"], "get": f"tailroom get chat {message['id']}"}
    ]
    assert got(job, "chat", message["id"], "-o", "out") == contents(back)
    assert not job.home.exists()


def check_quota_forget_and_deletion(machines, database):
    relay = RelayProcess(machines("relay", TAILROOM_DATABASE=database))
    a = machines("a")
    file = relay.host(a, key=relay.admin("new-key", "small", "--max-mib", 4)["key"])
    api = Api.invited(a, "chat", "ci")
    first, second = made(a, "first", 3_000_000), made(a, "second", 3_000_000)
    attach(a, file, first, name="human")
    number = last_id(a, file)
    assert (
        download(api, first.read_bytes(), "wait=60", Range="bytes=70000-")[1]
        == (first.read_bytes()[70000:])
    )
    assert "its 4 MiB" in a.fails("say", file, "--attach", second, "--as", "human")
    assert api.refused("POST", FILES, b"x" * 1_300_000) == (507, "quota")

    # A relay that is away cannot refuse at once.
    relay.stop()
    until(lambda: not a.status(file)["connected"])
    attach(a, file, second, name="human")
    relay.start()
    arrives(file, "the file `second` was not sent")
    assert "its 4 MiB" in a.status(file)["problem"] and a.status(file)["pending"] == 1

    a.run("say", file, "oops", "--as", "human")
    assert "the relay, until" not in a.run("forget", "chat", "--match", "oops").stdout
    a.run("forget", "chat", number)
    assert download(api, first.read_bytes())[0] == 404
    a.settled(file)
    assert download(api, second.read_bytes())[0] == 200 and not a.status(file)["problem"]
    assert relay.admin("rooms")["rooms"][0]["attached"] == 3_000_000
    a.run("leave", "chat")
    return relay, second.read_bytes()


def test_quota_forget_and_deletion_on_sqlite(machines):
    relay, data = check_quota_forget_and_deletion(machines, "")
    assert copies(relay.data, data) == []


def test_quota_forget_and_deletion_on_postgresql(machines, postgres):
    check_quota_forget_and_deletion(machines, url := postgres.new_database())
    assert postgres.sql(url, "SELECT count(*) FROM tailroom_pieces").strip() == "0"


def test_a_backup_carries_files_to_postgresql_and_back(machines, postgres):
    relay, a = RelayProcess(machines("relay")), machines("a")
    relay.host(a)
    api, sent = Api.invited(a, "chat", "ci"), [b"", os.urandom(LARGE)]
    api.post("chat", "", attachments=[api.call("POST", FILES, each)[1] for each in sent])
    for database in (postgres.new_database(), ""):
        assert relay.move_to(database, api)["attachments"] == 2
        assert [download(api, each)[:2] for each in sent] == [(200, each) for each in sent]


def test_files_move_with_their_room_though_the_host_never_fetched_them(machines):
    relay, a, b = RelayProcess(machines("relay")), machines("a"), machines("b")
    file, large = a.host(), made(b, "large", LARGE).read_bytes()
    api = Api.invited(a, "chat", "ci")
    api.post("chat", "", attachments=[api.call("POST", FILES, large)[1]])
    arrives(file, "📎")
    relay.host(a)
    until(lambda: not copies(a.home / "relay", large), "the old copy to go")
    until(lambda: copies(relay.data, large), "the new relay to get it")
    assert got(b, b.join(a.invite("chat", "bob"))) == [large]


def test_an_upload_that_no_line_names_goes_after_a_day(machines):
    relay, a = RelayProcess(machines("relay")), machines("a")
    relay.host(a)
    api = Api.invited(a, "chat", "ci")
    api.post("chat", "", attachments=[api.call("POST", FILES, b"posted")[1]])
    api.call("POST", FILES, b"abandoned")
    relay.stop()
    for each in Path(relay.data).glob("*.files/*/*"):
        os.utime(each, (time.time() - 90_000,) * 2)
    relay.start()
    api.call("POST", FILES, b"fresh")
    until(lambda: download(api, b"abandoned")[0] == 404)
    assert download(api, b"posted")[0] == download(api, b"fresh")[0] == 200
