"""No module imports itself by way of others, not even inside a function or only for types."""

import ast
import graphlib
from pathlib import Path

from tests.core.test_packaging import PARTS, ROOT


def name_of(path: Path) -> str:
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(("tailroom", *parts[parts[0] == "tailroom" :])).removesuffix(".__init__")


def imported_by(path, modules):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_imports_form_no_circle():
    modules = {name_of(path): path for part in PARTS for path in (ROOT / part).rglob("*.py")}
    graph = {name: set(imported_by(path, modules)) for name, path in modules.items()}
    assert "tailroom.errors" in graph["tailroom.cli.main"]
    graphlib.TopologicalSorter(graph).prepare()
