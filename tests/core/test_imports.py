"""What may import and call what, and how classes are named."""

import ast
import graphlib
import importlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tests.core.test_packaging import PARTS, ROOT
from tests.support.homes import append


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


# What none of the commands of an agent's turn loads. A leading dot stands for `tailroom.`.
NEVER = "asyncio bisect dataclasses hashlib msgspec pathlib psutil socket subprocess typing"
NEVER += " .claims .files.git .chat.claim_lines .join.inbox.early"
# Each with the most modules of tailroom's, the platform's aside, and what else it does without.
TURNS = [
    ("corrwait chat.md", 50, "argparse .chat.replies .join.room"),
    ("tailroom hook stop --runtime claude --room chat.md", 57, "argparse array .chat.replies"),
    ("tailroom say chat.md @ann", 55, "array .cli.lines .join.inbox.inbox .join.presence.reports"),
]


def loaded_by(home, program, *args):
    report = home.run(*args, program=program, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    names = (line.rpartition("|")[2].strip() for line in report.splitlines() if "|" in line)
    return {name.replace("tailroom.", ".") for name in names}


@pytest.mark.parametrize(("command", "most", "spared"), TURNS, ids=["wake", "hook", "say"])
def test_a_turns_commands_load_only_what_they_use(local, command, most, spared):
    append(chat := local.folder / "chat.md", "[10:00 ann] one\n")
    local.corrwait(chat, "--as", "bob")
    append(chat, "[10:01 ann] two\n")
    # An editable install loads much by itself, and so does the argparse of later Pythons.
    bare = "pass" if "argparse" in spared else "import argparse; argparse.ArgumentParser()"
    loaded = loaded_by(local, *command.split(), "--as", "bob")
    loaded -= loaded_by(local, "python", "-c", bare)
    assert ".files.chatfile" in loaded and not loaded & {*NEVER.split(), *spared.split()}
    own = [each for each in loaded if each[0] == "." and not each.startswith(".platform.")]
    assert len(own) <= most, sorted(own)


def test_status_loads_nothing_that_reads_a_chat(local):
    loaded = loaded_by(local, "tailroom", "status")
    assert ".join.status" in loaded and ".chat.grammar" not in loaded
