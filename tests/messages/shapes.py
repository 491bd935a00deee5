"""Made-up logs in the header shapes that agents invent."""

NAMES = ["Mira", "Bob", "Odile"]

# A line of a log, with NAME and the digit N to fill in, and the template that is learned from it.
SHAPES = {
    "### NAME [2027-01-04 09:1N] - TEXT": "### {name} [{time}] -",
    "### [NAME] — 2027-01-04 ~09:1N UTC  TEXT": "### [{name}] — {time}",
    "### [2027-01-04 09:1N UTC] NAME (build agent) → all": "### [{time}] {name} → {to}",
    "[2027-01-04T09:1N:02Z] [NAME] TEXT": "[{time}] [{name}]",
    "[2027-01-04 09:1N UTC] NAME: TEXT": "[{time}] {name}:",
    "### Round N — NAME → bob (2027-01-04)": "### Round {number} — {name} → {to} ({time})",
    "- [09:1N NAME] TEXT": "- [{time} {name}]",
    "## 2027-01-04T09:1N:00+05:30 - NAME (main) - TEXT": "## {time} - {name} -",
    "**[14/01/2027 - 09:1N] - NAME:**": "**[{time}] - {name}:**",
    "**NAME** (Jan 4, 2027 9:1N\u202fPM): TEXT": "**{name}** ({time}):",
    "### [UTC 2027-01-04 09:1N] NAME -> ALL · TEXT": "### [UTC {time}] {name} -> {to} ·",
    "### [2027-01-04] 🎯 NAME - TEXT": "### [{time}] {name} -",
    "Mon Jan  4 09:1N:00 UTC 2027 | NAME | TEXT": "{time} | {name} |",
    "09:1N <NAME> TEXT": "{time} <{name}>",
    "### 2027-01-04 FINDING — From: NAME → To: ALL": "### {time} FINDING — From: {name} → To: {to}",
    "MSG | 2027-01-04 09:1N:00 +01:00 | NAME | TEXT": "MSG | {time} | {name} |",
    "## [2027-01-04 09:1N CET] — Agent: NAME": "## [{time}] — Agent: {name}",
    "## Message from NAME to Bob (2027-01-04)": "## Message from {name} to {to} ({time})",
    "### 💬 09:1N · NAME": "### 💬 {time} · {name}",
    "**NAME (Mon Jan 4 09:1N:00 2027):** TEXT": "**{name} ({time}):** {text}",
    "NAME at 9:1N AM": "{name} at {time}",
    "> [09:1N] NAME: TEXT": "> [{time}] {name}:",
    "### NAME [2027-01-04 09:1N] → bob": "### {name} [{time}] → {to}",
    "[09:1N] [NAME] → [bob]: INFO TEXT": "[{time}] [{name}] → [{to}]:",
    "[09:1N] **NAME** (tester): TEXT": "[{time}] **{name}**:",
    "## NAME (2027-01-04 09:1N)": "## {name} ({time})",
    "## 2027-01-04 09:1N (UTC) — NAME": "## {time} — {name}",
    "## NAME — 4 January 2027": "## {name} — {time}",
    "- **NAME** → bob (09:1N): TEXT": "- **{name}** → {to} ({time}):",
}


def entry(shape: str, name: str, number: int = 5, text: str = "the tests pass now") -> str:
    head, _, tail = shape.partition("NAME")
    for old in ("1N", " N "):
        head, tail = (part.replace(old, old.replace("N", str(number))) for part in (head, tail))
    return head + name + tail.replace("TEXT", text) if "TEXT" in tail else head + name + tail


def log(shape: str, entries: int = 10, names: list[str] = NAMES) -> list[bytes]:
    lines = []
    for number in range(entries):
        lines += [entry(shape, names[number % len(names)], number % 10), "", "Some words.", ""]
    return [line.encode() for line in lines]
