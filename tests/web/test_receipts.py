"""Receipts, questions and claims."""

from playwright.sync_api import expect

from tests.support.homes import append
from tests.web.browser import PHONE, in_chromium


def test_a_message_tells_who_listens_and_who_has_had_it(room):
    room.host.run("allow", room.id, "ann")
    sam, owner = room.invited(), room.opened_on(room.host)
    for tab, other in ((sam, "human"), (owner, "sam")):
        expect(tab.member(other)).to_contain_text("listening")
    # A dialog keeps a person from reading, though not from listening.
    owner.button("Sign out").click()
    sam.page.bring_to_front()
    sam.say("@human @ann ready")
    receipt = sam.row("ready").locator(".receipt")
    expect(receipt).to_have_text("listening: human · not listening now: ann")
    owner.page.bring_to_front()
    owner.button("Cancel").click()
    owner.say("@ann go")
    expect(owner.row("@ann go").locator(".receipt")).to_have_text(
        "✓ given to sam · not listening now: ann"
    )
    room.host.corrwait(room.file, "--as", "ann")
    expect(receipt).to_have_text("✓ given to ann, human")
    expect(sam.page.locator(".receipt")).to_have_count(1)
    owner.page.close()
    expect(sam.member("human")).to_contain_text("online")


@in_chromium
def test_questions_wait_for_their_answer_and_claims_are_released(room):
    room.host.run("allow", room.id, "ann")
    for name in ("ann", "human"):
        room.host.run("claim", room.id, f"src/{name}.py", "--as", name)
    room.join("sam")
    room.guest.run("claim", room.id, "src/sam.py", "--for", "2h")
    tabs = {"sam": room.invited(**PHONE), "human": room.opened_on(room.host)}
    for name in (*tabs, "cy"):
        append(room.file, f"[10:00 ann] @{name} may I? ⟨awaiting an answer⟩\n")
    for name, tab in tabs.items():
        question = tab.row(f"@{name} may I?")
        expect(question.locator(".question")).to_have_text("awaits your answer")
        expect(tab.row("@cy").locator(".question")).to_have_text("question")
        tab.button("1 to answer").press("Enter")
        expect(question).to_be_focused()
        tab.page.keyboard.type("ryes")
        tab.page.keyboard.press("Control+Enter")
        expect(question.locator(".question")).to_have_text("question")
        expect(tab.page.locator("#next-question")).to_be_hidden()

    tabs["sam"].button("Members").tap()
    held = ["src/ann.py", "src/human.py", "src/sam.py"]
    for name, tab in tabs.items():
        expect(tab.page.locator("#claims b")).to_have_text(held)
        expect(tab.page.locator("#claims small").first).to_contain_text("ann, until ")
        expect(tab.page.locator("#claims button")).to_have_count(1)
        tab.button(f"Release {held.pop()}").press("Enter")
        expect(tab.page.locator("#claims b")).to_have_text(held)
        expect(tab.row(f"⟨releases⟩ src/{name}.py")).to_be_attached()
    room.host.run("claim", room.id, "src/ann.py", "--as", "ann", "--for", "1s")
    for tab in tabs.values():
        expect(tab.page.locator("#claims-section")).to_be_hidden()
