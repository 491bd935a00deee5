"""Chat text stays text, links work once, and other sites get nothing."""

import json
import socket
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.homes import append, content, until
from tests.web.browser import TOKEN, in_chromium

CALL = """async ([url, token, args]) => {
    const headers = {Authorization: `Bearer ${token}`};
    const answer = await fetch(url, {method: "POST", headers, body: JSON.stringify(args)});
    return (await answer.json()).code;
}"""
SEND = """async ([way, token, body]) => {
    const url = `web/${way}/${location.hash.split("=")[1]}`;
    const headers = {Authorization: `Bearer ${token}`};
    return (await (await fetch(url, {method: "POST", headers, body})).json()).code;
}"""
REFUSED = ("unauthorized", "unknown_room")


def origin(tab):
    return tab.link.partition("/#")[0]


def call(tab, op, **args):
    """The error code of a call that the page's own controls would not make."""
    room = tab.page.url.rpartition("=")[2]
    return tab.page.evaluate(
        CALL, [f"web/api/{op}", tab.page.evaluate(TOKEN), {"room": room, **args}]
    )


def test_hostile_text_stays_text(room, other_site):
    literal = [
        "<script>document.title = 'ran'</script>",
        f"<img src='{other_site.url}/tag.png' onerror=\"document.title = 'ran'\">",
        f"<link rel=stylesheet href='{other_site.url}/a.css'><style>* {{display: none}}</style>",
        "[click](javascript:document.title='ran') [x](JaVaScRiPt:1) <javascript:alert(1)>",
        "[data](data:text/html,hi) [file](file:///a) [near](/web/api/leave)",
    ]
    others = [
        f"![cat]({other_site.url}/cat.png)",
        "\x1b[31mred\x1b]0;title\x07 \u202eturned",
        f"**bold** `<i>code</i>` [site]({other_site.url}/visit)",
    ]
    append(room.join(), "".join(f"[10:00 bob] {text}\n" for text in literal + others))
    append(room.file, "[10:01 <svg onload=alert(1)>] an odd name\n")
    for tab in (room.invited(notes_requests=True), room.opened_on(room.guest, notes_requests=True)):
        expect(tab.rows).to_have_count(9)
        texts = [text for text in tab.texts() if text != "an odd name"]
        assert texts == [
            *literal,
            "image: cat",
            "␛[31mred␛]0;title␇ �turned",
            "bold <i>code</i> site",
        ]
        expect(tab.row("an odd name").locator(".author")).to_have_text("<svg onload=alert(1)>")
        expect(tab.page.locator("#messages :is(script, img, style, link, svg)")).to_have_count(0)
        expect(tab.row("bold").locator("strong")).to_have_text("bold")
        links = tab.page.locator("#messages a").evaluate_all("all => all.map((a) => a.href)")
        assert all(each.startswith(other_site.url) for each in links)
        expect(tab.search("script").first).to_be_visible()
        assert "ran" not in tab.page.title()
        assert all(url.startswith(origin(tab)) for url in tab.requests)
    assert other_site.asked == []

    with tab.context.expect_page() as opened:
        tab.page.get_by_role("link", name="site").click()
    opened.value.wait_for_load_state()
    assert opened.value.evaluate("window.opener") is None
    assert not {"Referer", "Cookie", "Authorization"} & set(other_site.asked[0][1])

    markup = "() => { try { document.body.innerHTML = 'x' } catch (error) { return error.name } }"
    assert tab.page.evaluate(markup) == "TypeError"
    tab.page.evaluate("url => fetch(url).catch(() => {})", f"{other_site.url}/leak")
    assert "/leak" not in dict(other_site.asked)
    until(lambda: tab.page.title() and tab.errors)
    tab.errors.clear()


@in_chromium
def test_links_work_once_and_their_secrets_stay_out_of_urls(room):
    for link in (room.link("sam"), room.host.json("web", room.id)["url"]):
        secret = link.rpartition(".")[2].partition("&")[0]
        tab = room.open(link, notes_requests=True)
        tab.say(f"in by {link[:5]}")
        tab.sees(f"in by {link[:5]}")
        token = tab.page.evaluate(TOKEN)
        seen = " ".join([tab.page.url, room.host.log, *(u.partition("#")[0] for u in tab.requests)])
        assert secret not in seen and token not in seen
        assert tab.context.cookies() == []
        expect(room.open(link).page.locator("#door")).to_contain_text("already used")

        with tab.page.expect_event("load"):
            tab.open()
        tab.sees(f"in by {link[:5]}")
        expect(tab.page.get_by_role("alert")).to_be_hidden()
        tab.button("Sign out").click()
        with tab.page.expect_event("load"):
            tab.dialog.get_by_role("button", name="Sign out").click()
        expect(tab.page.locator("#door")).to_contain_text("You have signed out")
        assert tab.page.evaluate(CALL, ["web/api/page", token, {"room": "", "limit": 1}]) in (
            "revoked",
            "unauthorized",
        )


def test_a_browser_keeps_its_seats_in_several_rooms(room):
    second = room.host.host(f"{room.id}-second.md")
    tab = room.invited()
    expect(tab.box).to_be_visible()
    later = tab.context.new_page()
    later.goto(room.host.invite(second, "sam", "--web"))
    expect(later.locator("#title")).to_have_text(f"#{room.id}-second")
    later.goto(room.link("sam"))
    expect(later.locator("#title")).to_have_text(f"#{room.id}")
    later.goto(f"{origin(tab)}/#invite=cut-short")
    expect(later.get_by_role("alert")).to_contain_text("This link is not whole")
    expect(later.locator("#rooms a")).to_have_count(2)


def test_another_site_can_neither_post_nor_read(room, other_site):
    for tab in (room.opened_on(room.host), room.invited()):
        tab.say("private")
        expect(tab.rows.last).to_contain_text("private")
        uid, token = tab.page.url.rpartition("=")[2], tab.page.evaluate(TOKEN)
        post = {"room": uid, "text": "forged", "client_id": "1", "me": "sam"}
        url = f"{origin(tab)}/web/api/post"
        # The same tab, so that it has whatever the browser keeps for the page.
        tab.page.goto(other_site.url)
        assert tab.page.evaluate(TOKEN) is None
        with tab.page.expect_response(url) as sent:
            tab.page.evaluate(
                """([url, body]) =>
                fetch(url, {method: "POST", mode: "no-cors", credentials: "include", body})
                    .catch(() => {})""",
                [url, json.dumps(post)],
            )
        assert sent.value.status == 403
        blocked = f"(args) => ({CALL})(args).catch((error) => error.name)"
        assert tab.page.evaluate(blocked, [url, token, post]) == "TypeError"
        framing, asked = tab.context.new_page(), []
        framing.goto(other_site.url)
        framing.on("request", lambda request, asked=asked: asked.append(request.url))
        framing.set_content(f'<iframe src="{origin(tab)}/"></iframe>')
        assert [url for url in asked if url.startswith(origin(tab))] == [f"{origin(tab)}/"]

        rebound = origin(tab).replace("127.0.0.1", "rebound.test")
        response = tab.page.goto(rebound)
        assert response.status == (200 if rebound.startswith("https") else 403)
        assert tab.page.evaluate(TOKEN) is None
        assert tab.page.evaluate(CALL, ["web/api/post", "", post]) in ("forbidden", "unauthorized")
        tab.errors.clear()
    assert not any("Cookie" in headers for _, headers in other_site.asked)
    assert b"forged" not in content(room.file)


@in_chromium
def test_a_seat_does_only_what_it_may(room):
    room.join("bob", "--read-only")
    room.host.run("allow", room.id, "ann")
    listed = content(f"{room.file}.access.json")
    tabs = [room.opened_on(room.guest), room.opened_on(room.host, "--as", "ann")]
    for tab in tabs:
        expect(tab.member("human")).to_be_visible()
        expect(tab.page.get_by_role("switch")).to_have_count(0)
        assert call(tab, "allow", name="eve", allowed=True) == "forbidden"
        assert call(tab, "invite", name="eve", kind="web") == "forbidden"
    assert content(f"{room.file}.access.json") == listed
    assert call(tabs[0], "post", text="hi", client_id="1", me="bob") == "read_only"
    assert tabs[0].page.evaluate(SEND, ["upload", tabs[0].page.evaluate(TOKEN), ""]) == "read_only"
    unsent = [{"id": f"{'a' * 64}-1", "name": "x"}]
    assert call(tabs[1], "post", text="", client_id="3", me="ann", files=unsent) == "unknown_file"
    tabs[1].say("as ann")
    expect(tabs[0].row("as ann").locator(".author")).to_have_text("ann")
    room.host.run("deny", room.id, "ann")
    expect(tabs[0].member("ann")).to_contain_text("denied")
    expect(tabs[1].page.locator("body")).to_contain_text("The host no longer allows ann")
    assert call(tabs[1], "page", limit=1) == "forbidden"
    assert call(tabs[1], "post", text="denied", client_id="2", me="ann") == "forbidden"

    room.host.run("deny", room.id, "bob")
    tabs[0].page.reload()
    expect(tabs[0].page.locator("body")).to_contain_text("The host no longer allows bob")

    sam = room.invited()
    sam.sees("as ann")
    assert call(sam, "allow", name="eve", allowed=True) == "forbidden"
    assert call(sam, "invite", name="eve", kind="web") == "forbidden"
    assert call(sam, "post", text="", client_id="3", me="sam", files=unsent) == "unknown_file"
    for tab in (sam, tabs[1]):
        assert tab.page.evaluate(SEND, ["upload", "wrong", "x"]) in REFUSED
        assert tab.page.evaluate(SEND, ["download", "", f"token=wrong&id={'a' * 64}-1"]) in REFUSED
    path = f"token={sam.page.evaluate(TOKEN)}&id=../relay.db&name=x"
    assert sam.page.evaluate(SEND, ["download", "", path]) == "bad_request"
    assert call(sam, "page", limit=10**9) == "bad_request"
    assert call(sam, "search", query='""', limit=1) == "empty_query"
    private = room.host.host("private.md")
    elsewhere = room.host.json("web", private)["url"].rpartition("=")[2]
    assert call(sam, "page", room=elsewhere, limit=1) == "unauthorized"


@in_chromium
def test_tabs_are_signed_out_if_another_program_took_the_port(room):
    tab = room.opened_on(room.host)
    expect(tab.box).to_be_visible()
    token = tab.page.evaluate(TOKEN)
    room.host.run("down")
    with socket.create_server(("127.0.0.1", urlsplit(tab.link).port)):
        room.host.run("up")
        fresh = room.opened_on(room.host)
    expect(fresh.box).to_be_visible()
    assert fresh.page.evaluate(CALL, ["web/api/leave", token, {}]) == "unauthorized"
