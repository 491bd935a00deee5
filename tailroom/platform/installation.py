"""How this copy of tailroom was installed: what runs it, and where another can be had."""

import json
import os
import re
import shutil
import sys
from urllib.parse import urlsplit

from tailroom.platform import quoting


def program(path: str) -> str:
    """The file of a command, whose ending Windows leaves out of `sys.argv`."""
    return path.removesuffix(".exe") + ".exe" if sys.platform == "win32" else path


def command(name: str) -> str:
    """The word that runs this copy's `tailroom` or `corrwait` in the caller's shell."""
    folder = os.path.dirname(os.path.realpath(sys.argv[0]))
    ours, folders = program(os.path.join(folder, name)), os.get_exec_path()
    if "UV" in os.environ:
        # uvx puts the folder on PATH for this one run.
        folders = [each for each in folders if os.path.realpath(each) != folder]
    found = shutil.which(name, path=os.pathsep.join(folders))
    is_on_path = found and os.path.realpath(found) == ours
    return name if is_on_path or not os.path.exists(ours) else quoting.quote_program(ours)


def source() -> str:
    """What to give `pipx install`: a URL, or else a path here, or else nothing."""
    from importlib import metadata
    from urllib.request import url2pathname

    # Installers record this for everything but a package from an index (PEP 610).
    for found in metadata.distributions(name="tailroom"):
        if recorded := found.read_text("direct_url.json"):
            origin = json.loads(recorded)
            break
    else:
        return ""
    url, vcs = origin["url"], origin.get("vcs_info")
    if url.startswith("file:"):
        path = url2pathname(urlsplit(url).path)
        url = _clone_origin(path)
        return f"git+{url}" if url else path if os.path.exists(path) else ""
    if (url := shareable(url)) and vcs:
        return f"{vcs['vcs']}+{url}@{vcs['commit_id'][:12]}"
    return url


def _clone_origin(folder: str) -> str:
    import subprocess

    if not shutil.which("git"):
        return ""
    # With --git-dir, a folder that merely lies in another project's clone has no origin.
    ask = ["git", f"--git-dir={folder}/.git", "config", "--get", "remote.origin.url"]
    return shareable(subprocess.run(ask, capture_output=True, errors="replace").stdout.strip())


def shareable(url: str) -> str:
    """Without its login. Nothing for a local path, or if a query may hold a secret."""
    if scp := re.fullmatch(r"([^/:]+):(?!//)/?(.+)", url):
        url = f"ssh://{scp[1]}/{scp[2]}"
    parts = re.fullmatch(r"(https?|ssh|git)://(?:([^/:]*)(?::[^/]*)?@)?([^/@?]+/[^?]*)", url)
    if not parts:
        return ""
    scheme, user, rest = parts.groups()
    # Over HTTP the user name is often a token.
    return f"ssh://{user}@{rest}" if scheme == "ssh" and user else f"{scheme}://{rest}"
