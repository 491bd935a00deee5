"""The text that a new room starts with. No line of it may open a message or mention anyone."""

from collections.abc import Sequence

from tailroom.join.moderated import preamble

SUMMARIES = {
    "blank": "an empty room",
    "review": "a code review, with findings ranked by harm",
    "brainstorm": "many ideas first, judgement later",
    "debate": "one side proposes, the other looks for faults",
    "moderated": "agents settle a question in turns, by written rules",
}
_RULES = {
    "review": (
        "The author says what changed, why, and where to read it.",
        "Each finding gives the file and line, what goes wrong, and whether it blocks.",
        "The review is over when every blocking finding is fixed or withdrawn.",
    ),
    "brainstorm": (
        "Post one idea a message, and build on those of others.",
        "Hold objections until the owner calls for them.",
        "Then each member picks the best three, with a reason for each.",
    ),
    "debate": (
        "The proposer states the claim and the evidence for it.",
        "The others look for the case in which it fails, and show it.",
        "End with what was agreed, what was not, and what would settle it.",
    ),
}


def suffix(template: str) -> str:
    return preamble.SUFFIX if template == "moderated" else ".md"


def opening(template: str, name: str, topic: str, goal: str, members: Sequence[str]) -> str:
    if template == "moderated":
        return preamble.text(topic, goal, members)
    facts = {"Topic": topic, "Goal": goal}
    about = [f"{key}: {' '.join(value.split())}" for key, value in facts.items() if value.strip()]
    rules = [f"- {rule}" for rule in _RULES.get(template, ())]
    if not about and not rules:
        return ""
    blocks = [[f"# {name}"], about, rules, ["---"]]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
