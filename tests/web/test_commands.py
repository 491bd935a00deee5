"""What `web` and `invite --web` print."""

import segno

from tests.support.homes import content


def test_invite_prints_a_link_and_its_qr_code(local):
    local.host()
    printed = local.run("invite", "chat", "sam", "--web").stdout.splitlines()
    link = next(line for line in printed if line.startswith("https://127.0.0.1:"))
    drawn = [line for line in printed if line.startswith(("█", "▀"))]
    halves = ("█▀", "█▄")
    dark = [[int(each not in lit) for each in line] for line in drawn for lit in halves]
    wanted = [list(row) for row in segno.make_qr(link, error="L").matrix_iter(border=2)]
    assert dark[: len(wanted)] == wanted


def test_web_opens_the_browser_or_says_why_not(local):
    chat = local.folder / "chat.md"
    chat.touch()
    assert "tailroom host" in local.fails("web", chat)
    local.host()
    assert "tailroom allow" in local.fails("web", "chat", "--as", "eve")
    opener = local.folder / "opener"
    opener.write_text('#!/bin/sh\necho "$1" >> opened\n')
    opener.chmod(0o700)
    local.run("web", "chat", "--no-open", env={"BROWSER": str(opener)})
    printed = local.run("web", "chat", env={"BROWSER": str(opener)}).stdout
    assert content(local.folder / "opened").decode().split() == [printed.split()[-1]]
