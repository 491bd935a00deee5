"""The manual's links, and the files that it names."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    broken, linked = [], set()
    for page in PAGES:
        text = re.sub(r"`[^`\n]*`", "", prose(page))
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            linked.add(target := (page.parent / path).resolve() if path else page)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert not broken
    assert {page.name for page in PAGES if page not in linked} <= {"README.md"}


def test_every_source_file_that_it_names_exists():
    source = r"`((?:tailroom|bridge|relay|join|cli|tests|benchmarks)/[\w/.]*)`"
    named = {path for page in PAGES for path in re.findall(source, prose(page))}
    assert len(named) > 20 and not {path for path in named if not (ROOT / path).exists()}
