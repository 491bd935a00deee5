"""Runs the suites against an installed wheel, and writes the table in docs/benchmarks.md."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "benchmarks.md"
_MARK = "<!-- `make bench` writes everything below. -->\n"
# The rows that a user would choose by. The page also has every row that misses its target.
_CHOSEN = {
    "commands": r"^(`say`|`corrwait` with).* 1,000,000|learned|only a token|^`host`|^`join`"
    r"|urgent|^`say` in a mirrored",
    "room_commands": r"1,000,000",
    "healing": ".",
    "attachments": ".",
    "links": ".",
    "scale": r"^(Joining|Peak|200 |One room|`host`)|, (flat|a learned header)$|all 50 mirrors",
    "agents": r"others, 1,000,000|median|^A hook",
    "terminal": r"(never meet|takes a key|`read` prints), 1,000,000|^`inbox`|webhook, median",
    "web": r"^(Page usable|Search for two).*1,000,000 lines, invite",
    "routes": r"^(Failover|Append to remote file|Added by)",
    "relay": r"(connections|in one room|in 100 rooms|bridges, p99)$",
    "idle_rooms": ".",
    "sandboxes": ".",
    "soak": ".",
    "steady": ".",
    "mirroring": r"urst|median|^Memory|^Idle",
    "api": r"POST|after=",
    "windows": ".",
}


def install():
    """An editable install starts more slowly than the one that users have."""
    venv = ROOT / ".tools" / "bench"
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", "--upgrade-deps", venv], check=True)
        # Its import hook would slow bare Python's start, and so flatter every ratio.
        subprocess.run([venv / "bin/pip", "uninstall", "-qy", "setuptools"], check=True)
    shutil.rmtree(ROOT / "build", ignore_errors=True)
    subprocess.run([venv / "bin/pip", "install", "-q", f"{ROOT}[postgres]", "hcom"], check=True)
    return venv / "bin"


def number(value):
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def section(name, title, rows, seed):
    lines = [f"## {title}", "", f"Suite `{name}`, seed {seed}.", ""]
    lines += ["| Measure | Result | Target | | Basis |", "|---|---|---|---|---|"]
    chosen = [row for row in rows if row.gap > 1 or re.search(_CHOSEN[name], row.measure)]
    for row in sorted(chosen, key=lambda row: -row.gap):
        target = verdict = ""
        if row.target is not None:
            target = f"{'≥' if row.at_least else '≤'} {number(row.target)}"
            by = f", {row.gap:.2f}x" if row.target else ""
            verdict = f"**missed{by}**" if row.gap > 1 else "met"
        result = f"{number(row.value)} {row.unit}"
        lines.append(f"| {row.measure} | {result} | {target} | {verdict} | {row.note} |")
    return "\n".join(lines) + "\n"


def write(name, text):
    """Replaces one suite's section, and keeps the others."""
    head, _, body = PAGE.read_text().partition(_MARK)
    old = [f"## {each.strip()}\n" for each in body.split("\n## ")[1:]]
    sections = [text if f"Suite `{name}`" in each else each for each in old]
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    about = f"\nMeasured on {machine}, Python {platform.python_version()}.\n"
    PAGE.write_text("\n".join([head + _MARK + about, *dict.fromkeys([*sections, text])]))


def main():
    modules = pkgutil.iter_modules([str(ROOT / "benchmarks")])
    suites = [each.name for each in modules if each.name not in ("__main__", "kit")]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(suites))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--quick", action="store_true", help="small inputs; writes no table")
    parser.add_argument("--no-write", action="store_true", help="only print")
    parser.add_argument("--editable", action="store_true", help="skip the install; writes no table")
    args = parser.parse_args()
    if not args.editable:
        os.environ["TAILROOM_BIN"] = str(install())
    from benchmarks.kit import Bench

    for name in args.suites or suites:
        suite = importlib.import_module(f"benchmarks.{name}")
        with tempfile.TemporaryDirectory(prefix="tailroom-") as folder:
            bench = Bench(folder, args.seed, args.quick)
            suite.run(bench)
        if not (args.quick or args.no_write or args.editable):
            title = suite.__doc__.splitlines()[0].rstrip(".")
            write(name, section(name, title, bench.rows, args.seed))


main()
