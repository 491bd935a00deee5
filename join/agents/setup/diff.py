"""What `setup --dry-run` shows."""

import difflib
import json

from tailroom.join.agents.setup import jsonc
from tailroom.join.agents.setup.plan import Change


def lines(change: Change) -> list[str]:
    """Only what changes in meaning, with no context: the user's other settings may hold keys."""
    path = str(change.path)
    texts = [(text or "").lstrip("\ufeff").strip() for text in (change.before, change.after)]
    if path.endswith(".json"):
        texts = [text and json.dumps(jsonc.loads(text), indent=2) for text in texts]
    before, after = map(str.splitlines, texts)
    # A line that only gains or loses its comma is the user's own.
    old, new = ([line.removesuffix(",") for line in text] for text in (before, after))
    shown = [f"--- {path}", f"+++ {path}"]
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        if tag != "equal":
            shown.append(f"@@ line {new_start + 1} @@")
            shown += [f"-{line}" for line in before[start:end]]
            shown += [f"+{line}" for line in after[new_start:new_end]]
    return shown
