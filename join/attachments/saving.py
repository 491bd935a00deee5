"""Copying attachments to a folder that the user chose."""

import contextlib
import filecmp
import itertools
import os
import re
import shutil

from tailroom.errors import TailroomError
from tailroom.platform import disk
from tailroom.state import home


def save(path: str, folder: str) -> str:
    """Replaces nothing: a name that is taken by other bytes gets a number."""
    draft = os.path.join(folder, f".tailroom-{os.urandom(4).hex()}.tmp")
    try:
        os.makedirs(folder, exist_ok=True)
        for target in map(os.path.join, itertools.repeat(folder), _names(os.path.basename(path))):
            if not os.path.lexists(target):
                shutil.copyfile(path, draft)
                with contextlib.suppress(FileExistsError), open(target, "xb") as placeholder:
                    placeholder.close()
                    disk.rename(draft, target)
                    break
            elif not os.path.islink(target) and filecmp.cmp(path, target, shallow=False):
                break
    except OSError as error:
        why = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise TailroomError(f"cannot write to {folder}: {why}", "bad_file") from None
    finally:
        with contextlib.suppress(OSError):
            home.remove(draft)
    return os.path.abspath(target)


def _names(name: str) -> "itertools.chain[str]":
    ending = "".join(re.findall(r"(?:\.tar)?\.[^.]+\Z", name))
    numbered = (f"{name.removesuffix(ending)}-{n}{ending}" for n in itertools.count(2))
    return itertools.chain([name], numbered)
