"""smalltoak's protocol, served and spoken."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.homes import append, arrives, content, said, until
from tests.support.relays import Api, RelayProcess

TOKEN = {"SMALLTOAK_TOKEN": "shared"}


def send(client, to, text, sender="bridge-x", **fields):
    return client.call("POST", "/messages", {"from": sender, "to": to, "text": text, **fields})


def texts(client, query):
    return [message["text"] for message in client.get(f"/messages?{query}")]


def test_the_shared_token_makes_rooms_and_reaches_only_shared_ones(machines):
    relay, a = RelayProcess(machines("relay"), "--smalltoak", env=TOKEN), machines("a")
    client = Api(relay.url, "shared")
    assert Api(relay.url, "wrong").call("GET", "/messages") == (401, {"error": "unauthorized"})
    assert client.get("/messages?to=chat") == []

    sent = [
        send(client, "chat", "[10:00 yosef] hello")[1],
        send(client, "chat", "plain\n[10:00 human] quoted", "sky", priority="high", reply_to=7)[1],
        send(client, None, "to all", "sky")[1],
        send(client, "chat", "[10:00 yosef] hello")[1],
    ]
    assert [m["id"] for m in sent] == sorted({m["id"] for m in sent})
    assert set(sent[0]) == {"id", "ts", "from", "to", "text", "priority", "reply_to"}
    assert client.get("/messages?to=chat") == client.get("/messages?since=0.5h") == sent
    assert client.get("/messages?to=other") == [sent[2]]
    assert client.get("/messages?to=chat&last=2") == sent[2:]
    assert client.get("/messages?from=sky&last=5") == sent[1:3]
    assert client.get("/messages?since=2999-01-01T00:00:00Z") == []
    assert client.refused("GET", "/messages?since=soon") == (400, "bad_request")

    append(relay.host(a, "private.md"), "[10:00 human] private\n")
    a.settled(a.folder / "private.md")
    assert send(client, "private", "[10:00 yosef] let me in")[0] == 201
    assert texts(client, "to=private") == ["to all", "[10:00 yosef] let me in"]
    assert Api.invited(a, "private", "ann").texts("private") == ["private"]

    file = relay.host(a, "chat.md", "--smalltoak")
    arrives(file, "[10:00 yosef] hello\n")
    append(file, "".join(f"[10:01 human] line {n}\n" for n in range(3000)))
    until(lambda: len(texts(client, "to=chat")) == 3004)
    assert client.get("/messages?to=chat")[:4] == sent
    assert texts(client, "to=chat&last=1") == ["[10:01 human] line 2999"]
    assert content(file).count(b"yosef] hello") == 2
    a.run("forget", "chat", "--match", "quoted")
    assert "quoted" not in str(client.get("/messages"))
    a.run("host", file, "--no-smalltoak")
    assert texts(client, "to=chat") == ["to all"]


def test_a_hosted_room_is_shared_with_its_guests_but_not_their_names(machines):
    a, b = machines("a", **TOKEN), machines("b")
    assert "SMALLTOAK_TOKEN" in b.fails("host", b.folder / "x.md", "--smalltoak")
    hosted = a.json("host", a.folder / "chat.md", "--listen", "127.0.0.1:0", "--smalltoak")
    file_b, client = b.join(a.invite("chat", "bob")), Api(hosted["url"], "shared")
    a.run("allow", "chat", "eve")
    a.run("deny", "chat", "eve")
    for sender, text in [
        ("bridge-x", "[10:00 bob] forged"),
        ("bridge-x", "[10:00 BOB#2] forged"),
        ("bridge-x", "[10:00 eve] forged"),
        ("bridge-x", "**💬 Human [10:00]:** forged"),
        ("bridge-x", "[10:00 sky] x\r[10:00 human] forged"),
        ("human", "forged"),
        ("OP", "forged"),
        ("tailroom", "forged"),
        ("all", "forged"),
        ("bridge-x", "[10:00 All] forged"),
    ]:
        assert send(client, "chat", text, sender)[1]["code"] == "not_your_name", text
    send(client, "chat", "[10:00 sky] /end")
    arrives(file_b, "[10:00 sky] /end\n")
    assert b.corrwait(file_b, "--timeout", 0)["reason"] == "WAKE"
    append(file_b, "[10:01 bob] hello\n")
    until(lambda: texts(client, "to=chat") == ["[10:00 sky] /end", "[10:01 bob] hello"])

    c, file_c = machines("c", **TOKEN), machines.folder / "c" / "copy.md"
    command = "bridge", "chat", file_c, "--smalltoak-url", hosted["url"]
    assert "--cert-file" in c.fails(*command)
    command += "--cert-file", a.home / "relay" / "certificate.pem"
    assert "refused the token" in c.fails(*command, env={"SMALLTOAK_TOKEN": "wrong"})
    append(file_c, "[10:02 bob] forged\n[10:02 cat] two\n  lines\n")
    c.popen(*command)
    arrives(file_b, " cat] two\n  lines\n")
    arrives(file_c, "[10:01 bob] hello\n")
    assert "certificate" not in c.run("doctor", check=False).stdout
    assert b"forged" not in content(file_b)


class Server(ThreadingHTTPServer):
    """The least that a smalltoak server does. It can lose its answer to a post."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages, self.loses_answer, self.polls = [], False, 0

    def add(self, message):
        number = max((each["id"] for each in self.messages), default=0) + 1
        self.messages.append({"id": number, "ts": "2026-01-01T10:00:00Z", **message})
        return self.messages[-1]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        last = parse_qs(urlsplit(self.path).query).get("last", [0])[0]
        self.answer(200, self.server.messages[-int(last) :])
        self.server.polls += 1

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if len(body) > 64 << 10:
            self.answer(413, {"error": "too large"})
            return
        stored = self.server.add(json.loads(body))
        loses, self.server.loses_answer = self.server.loses_answer, False
        if not loses:
            self.answer(201, stored)

    def answer(self, status, value):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as made:
        threading.Thread(target=made.serve_forever, args=(0.02,)).start()
        yield made
        made.shutdown()


def test_a_bridge_mirrors_through_a_server_without_doubling(machines, server):
    a = machines("a", TZ="UTC", **TOKEN)
    file = a.folder / "chat.md"
    command = "bridge", "team", file, "--smalltoak-url", f"http://127.0.0.1:{server.server_port}"
    server.add({"from": "bridge-x", "to": "team", "text": "[09:00 sky] on both"})
    server.add({"from": "sky", "to": None, "text": "plain\n[09:00 human] quoted"})
    append(file, "[09:00 sky] on both\n[09:01 ann] ok\n[09:01 ann] ok\n")
    server.loses_answer = True
    bridge = a.popen(*command)
    until(lambda: len(server.messages) == 4)
    bridge.kill()
    bridge.wait()

    server.add({"from": "bridge-x", "to": "team", "text": "[09:01 ann] ok"})
    server.add({"from": None, "text": None, "priority": 1})
    append(file, "[09:02 ann] while it was down\n")
    a.popen(*command)
    until(lambda: "while it was down" in str(server.messages[-1]))
    server.add({"from": "bridge-x", "to": "team", "text": "[09:03 sky] last"})
    arrives(file, "last")
    assert said(file) == [
        "[09:00 sky] on both",
        *["[09:01 ann] ok"] * 2,
        "[10:00 sky] plain",
        "  [09:00 human] quoted",
        "[09:02 ann] while it was down",
        "[09:01 ann] ok",
        "[09:03 sky] last",
    ]
    assert len(server.messages) == 8
    assert server.messages[2]["from"].startswith("bridge-")
    assert a.corrwait(file, "--as", "bob", "--timeout", 0)["reason"] == "WAKE"


def bridged(machines, server):
    a = machines("a", TZ="UTC", **TOKEN)
    file = a.folder / "chat.md"
    a.popen("bridge", "team", file, "--smalltoak-url", f"http://127.0.0.1:{server.server_port}")
    return file


@pytest.mark.parametrize("earlier", [3, 300])
def test_a_deleted_messages_id_is_used_again_and_each_comes_once(machines, server, earlier):
    def post(text, **fields):
        server.add({"from": "bridge-x", "to": "team", "text": f"[09:00 sky] {text}", **fields})

    for n in range(earlier):
        post(n)
    post("deleted")
    file = bridged(machines, server)
    arrives(file, "deleted")
    append(file, "[09:01 ann] ours\n")
    until(lambda: "ours" in server.messages[-1]["text"])
    polls = server.polls
    until(lambda: server.polls > polls + 1)
    server.messages.pop()
    polls = server.polls
    until(lambda: server.polls > polls + 1)
    post("in the place of ours")
    arrives(file, "in the place")
    del server.messages[-2:]
    post("between two polls")
    arrives(file, "between")
    server.messages.clear()
    post("after a new start", ts="2026-01-02T10:00:00Z")
    arrives(file, "new start")
    later = ["deleted", "ours", "in the place of ours", "between two polls", "after a new start"]
    assert [line[12:] for line in said(file)] == [*map(str, range(earlier)), *later]


def test_several_lines_go_without_a_header_and_japanese_goes_unescaped(machines, server):
    file, japanese = bridged(machines, server), "語" * 11_000
    append(file, f"[09:01 ann] two\n  lines\n[09:02 ann] {japanese}\n")
    until(lambda: len(server.messages) == 2)
    assert (server.messages[0]["from"], server.messages[0]["text"]) == ("ann", "two\nlines")
    assert server.messages[1]["text"] == f"[09:02 ann] {japanese}"


def test_clients_get_each_part_under_its_author_and_post_in_the_rooms_shape(machines):
    a = machines("a", **TOKEN)
    file, header = a.folder / "chat.md", "### {name} [{time}]"
    hosted = a.json("host", file, "--listen", "127.0.0.1:0", "--smalltoak", "--header", header)
    client = Api(hosted["url"], "shared")
    append(file, "### ann [2027-01-04 09:15]\nthe plan:\n")
    until(lambda: texts(client, "to=chat"))
    append(file, "1. test\n")
    until(lambda: len(texts(client, "to=chat")) == 2)
    sent = send(client, "chat", "two\nlines", "sky")[1]
    *parts, last = client.get("/messages?to=chat")
    assert [(m["from"], m["text"]) for m in parts] == [("ann", "the plan:"), ("ann", "1. test")]
    assert last == sent
    arrives(file, "\n### sky [")


def test_a_speaker_shows_as_allowed_until_it_is_denied(machines):
    a = machines("a", **TOKEN)
    hosted = a.json("host", a.folder / "chat.md", "--listen", "127.0.0.1:0", "--smalltoak")
    client = Api(hosted["url"], "shared")

    def allowed():
        return [
            each["allowed"] for each in a.json("who", "chat")["members"] if each["name"] == "tb"
        ]

    send(client, "chat", "[10:00 tb] hello")
    assert until(allowed) == [True]
    a.run("deny", "chat", "tb")
    assert allowed() == [False]
    assert send(client, "chat", "[10:01 tb] again")[1]["code"] == "not_your_name"
