"""What may import and call what, and how classes are named."""

import ast
import graphlib
import importlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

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
    """Not even inside a function, or only for types."""
    modules = {name_of(path): path for part in PARTS for path in (ROOT / part).rglob("*.py")}
    graph = {name: set(imported_by(path, modules)) for name, path in modules.items()}
    assert "tailroom.errors" in graph["tailroom.cli.main"]
    graphlib.TopologicalSorter(graph).prepare()


OWNERS = {
    "state": r"home\.(path|state_folder)",
    "platform": r"fcntl|resource|select|signal|uvloop|inotify_simple|watchfiles"
    r"|sys\.platform|os\.name|msvcrt|winreg|_winapi|termios|pwd|grp|dir_fd"
    r"|socket\.(AF_UNIX|SO_PEERCRED)|asyncio\.\w+_unix_\w+"
    r"|.*\.(add|remove)_(reader|writer|signal_handler)"
    r"|os\.(O_NONBLOCK|O_NOFOLLOW|chmod|closerange|fdatasync|f?statvfs|fork|gete?uid|kill"
    r"|posix_spawn|set_blocking|symlink|umask|uname|waitpid|pread|pwrite|fchmod|getppid|getsid"
    # These exist on Windows, but translate line endings or fail beside an open file.
    r"|killpg|open|rename|replace)",
}


def names_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module.rpartition('.')[2]}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield f"{getattr(node.value, 'id', '')}.{node.attr}"
        elif isinstance(node, ast.keyword) and (node.arg or "").endswith("dir_fd"):
            yield "dir_fd"


@pytest.mark.parametrize("owner", OWNERS)
def test_paths_in_the_home_and_platform_calls_each_have_one_package(owner):
    users = {
        (name_of(path), name)
        for part in PARTS
        for path in (ROOT / part).rglob("*.py")
        for name in names_in(path)
        if re.fullmatch(OWNERS[owner], name)
    }
    assert users and not {each for each in users if not each[0].startswith(f"tailroom.{owner}.")}


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for part in PARTS:
        for path in (ROOT / part).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ClassDef):
                    places[node.name].append(name_of(path))
    assert places["Room"] and not {name: at for name, at in places.items() if len(at) > 1}


def test_no_dictionary_holds_just_anything():
    """But for the ledger's private facts, which it hands out by name."""
    sources = (path for part in PARTS for path in (ROOT / part).rglob("*.py"))
    untyped = {name_of(path) for path in sources if "dict[str, Any]" in path.read_text()}
    assert untyped <= {"tailroom.bridge.mirror.ledger"}


def test_every_module_can_be_imported():
    """mypy lets a module import a name that exists only under TYPE_CHECKING."""
    for name in (name_of(path) for part in PARTS for path in (ROOT / part).rglob("*.py")):
        if not name.endswith("__main__") and not name.startswith("tailroom.platform."):
            importlib.import_module(name)
