"""Whether a mention would wake each member."""

from tailroom import names
from tailroom.join.agents.runtimes.base import RUNTIMES
from tailroom.join.presence.members import MemberStatus, members
from tailroom.state.permissions import Permissions


def wake_health(chat: str) -> list[tuple[bool, str, str]]:
    """For each allowed member: whether all is well, the finding, and the remedy."""
    permissions = Permissions(chat)
    people = {seat for seat, member in permissions.members.items() if member.get("human")}
    return [
        _judge(member)
        for member in members(permissions)
        if member.allowed
        and (member.runtime or names.seat_of(member.name) not in (*people, names.OWNER))
    ]


def _judge(member: MemberStatus) -> tuple[bool, str, str]:
    name = member.name
    there = "" if member.here or not member.machine else f" on {member.machine}"
    setup = f"`tailroom setup {member.runtime if member.runtime in RUNTIMES else 'RUNTIME'}`{there}"
    if member.paused:
        return (
            False,
            f"the loop guard has paused {name}'s wakes",
            "post a message as a person, or raise the cap with `tailroom guard ROOM --cap N`",
        )
    if member.problem:
        return (
            False,
            f"the last wake of {name} failed: {member.problem}",
            f"mend that{there}; the mention is still waiting",
        )
    if member.listening:
        return True, f"{name} is listening{there} ({member.wake or 'corrwait'})", ""
    if member.wake == "turn end":
        return (
            True,
            f"{name} hears mentions only at the end of a turn",
            "for a wake while it is idle, run it interactively, in tmux or kitty",
        )
    if member.wake:
        return True, f"{name} wakes by {member.wake}, but is now in a turn or not running", ""
    if member.runtime and member.machine:
        return (
            False,
            f"{name} has joined from {member.runtime}, but no hook has run for it",
            f"if it has ended a turn since, run {setup} and restart it (in Codex, trust /hooks)",
        )
    return (
        True,
        f"nothing is listening for {name} now",
        f"for wakes without a corrwait loop, run {setup} and have it join",
    )
