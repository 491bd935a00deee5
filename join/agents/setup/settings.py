"""Putting tailroom's entries into a runtime's settings, and taking them out. No I/O."""

import re
from collections.abc import MutableMapping
from typing import Any

from tailroom.platform import installation

Settings = MutableMapping[str, Any]

_PROGRAM = re.escape(installation.program("tailroom"))
_OUR_HOOK = re.compile(rf"(?:^|/){_PROGRAM}'? hook \w+ --runtime \w+(?: \|\| true)?$")


def set_hooks(settings: Settings, wanted: dict[str, Settings]) -> None:
    """Leaves the `wanted` groups as tailroom's only hooks. One that is right keeps its place."""
    events = settings.get("hooks", {})
    for event in dict.fromkeys([*events, *wanted]):
        groups, ours = events.get(event, []), wanted.get(event, {})
        # Gemini keeps options beside the events.
        if not ours and not (isinstance(groups, list) and all(isinstance(g, dict) for g in groups)):
            continue
        if _our_hooks(groups) == _our_hooks([ours]):
            continue
        kept = []
        for group in groups:
            others = [hook for hook in group.get("hooks", ()) if not _is_ours(hook)]
            if len(others) == len(group.get("hooks", ())):
                kept.append(group)
            elif others:
                kept.append(group | {"hooks": others})
        _put(settings, "hooks", event, [*kept, ours] if ours else kept)


def set_server(settings: Settings, table: str, server: Settings) -> None:
    """An empty `server` removes it. The user's own keys and variables in the entry stay."""
    present = settings.get(table, {}).get("tailroom")
    if present and server:
        for key, value in server.items():
            theirs = present.get(key)
            if key == "env" and theirs:
                value = {**value, **theirs}
            elif key == "env_vars" and theirs:
                value = [*theirs, *(name for name in value if name not in theirs)]
            if theirs != value and not (key == "tools" and key in present):
                present[key] = value
    elif present or server:
        _put(settings, table, "tailroom", server)


def _our_hooks(groups: list[Settings]) -> list[tuple[object, Settings]]:
    hooks = ((group.get("matcher"), hook) for group in groups for hook in group.get("hooks", ()))
    return [(matcher, hook) for matcher, hook in hooks if _is_ours(hook)]


def _is_ours(hook: Settings) -> bool:
    return _OUR_HOOK.search(str(hook.get("command"))) is not None


def _put(settings: Settings, table: str, key: str, value: Any) -> None:
    if value and table not in settings:
        settings[table] = {key: value}
    elif value:
        settings[table][key] = value
    else:
        del settings[table][key]
        if not settings[table]:
            del settings[table]
