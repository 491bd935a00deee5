"""Giving a chat a new path: its sidecars, its sub-rooms, and all that this home knows of it.

No process may be serving the room meanwhile.
"""

import os
import shutil

from tailroom.errors import TailroomError
from tailroom.files import access_list, chatfile, identity, subroom_list
from tailroom.join.subrooms import files as sub_files
from tailroom.platform import disk, real_paths
from tailroom.state import home, places, room_record

_SIDECARS = (access_list.list_path, access_list.end_path, subroom_list.list_path)


def check(old: str, new: str, merge: bool) -> None:
    record = room_record.load(old)
    if record and record.parent:
        raise TailroomError("a sub-room follows its parent; move that", "usage")
    if new != old and (other := room_record.load(new)):
        raise TailroomError(
            f"{new} already belongs to the room {other.label}; choose another path",
            "already_mirrored",
        )
    if not os.path.exists(new):
        if not record and not os.path.exists(old):
            raise TailroomError(f"neither {old} nor {new} exists", "no_file")
        return
    chatfile.check_is_text(new)
    place, is_there = places.load(old), not identity.problem(old)
    marks = (is_there and identity.marks(old)) or place.get("marks", [])
    is_own = (
        (os.path.basename(new), disk.identity(os.path.dirname(new)))
        == (os.path.basename(old), place.get("folder"))
        or disk.identity(new) in place.get("files", ())
        or identity.has_marks(new, marks)
        or (is_there and identity.is_mostly_in(new, old))
        or not (marks or identity.marks(new))
    )
    if record and not merge and not is_own and os.path.getsize(new):
        raise TailroomError(
            f"{new} is not known as a copy of the room {record.label}, and moving there would "
            "publish it; add --merge if you mean that, or choose another path",
            "file_not_empty",
        )


def relocate(old: str, new: str) -> list[str]:
    """Returns the chat's new path, and those of its sub-rooms."""
    os.makedirs(os.path.dirname(new), exist_ok=True)
    is_there = not identity.problem(old)
    has_come = disk.identity(os.path.dirname(new)) == places.load(old).get("folder")
    subs = {file: _sub_path(file, old, new) for file in sub_files.every(old)}
    for source, target in {old: new, **subs}.items():
        # A file that happens to have a sub-room's name there has to pass for the sub-room's.
        is_vouched = source == old or not os.path.exists(target) or not os.path.getsize(target)
        if has_come:
            _bring(os.path.join(os.path.dirname(target), os.path.basename(source)), target)
        elif is_there:
            _bring(source, target)
        _refile(source, target, "" if source == old else new, is_vouched)
    sub_files.rename(new, subs)
    subroom_list.rename(new, subs)
    return [new, *subs.values()]


def _sub_path(file: str, old: str, new: str) -> str:
    """It is named after its parent, unless that name is taken."""
    stem, suffix = os.path.splitext(new)
    label = os.path.splitext(file)[0].removeprefix(os.path.splitext(old)[0])
    renamed, kept = (
        stem + label + suffix,
        os.path.join(os.path.dirname(new), os.path.basename(file)),
    )
    return kept if os.path.lexists(renamed) or os.sep in label else renamed


def _bring(source: str, target: str) -> None:
    """A chat that is at the target stays, and gets the room's sidecars."""
    if source == target:
        return
    if _is_plain_file(source) and not os.path.lexists(target):
        shutil.move(source, target)
    # Another copy of the project keeps its own.
    stays = os.path.exists(source) and os.path.dirname(source) != os.path.dirname(target)
    for path in _SIDECARS:
        if _is_one_file(path(source), path(target)):
            continue
        if _is_plain_file(path(source)):
            real_paths.remove(path(target))
            (shutil.copy2 if stays else shutil.move)(path(source), path(target))
        elif not stays and subroom_list.INFIX in os.path.basename(source):
            # A sub-room's link to its parent's list, which is made again.
            real_paths.remove(path(source))


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _is_one_file(one: str, other: str) -> bool:
    """As when only the case of a name has changed, on a disk that ignores it."""
    return _is_plain_file(one) and _is_plain_file(other) and os.path.samefile(one, other)


def _refile(old: str, new: str, parent: str, is_vouched: bool) -> None:
    if new != old:
        places.move_state(old, new)
    if record := room_record.load(new):
        record.file, record.parent = new, record.parent and parent
        record.save()
        places.update(new, {"home": home.root()})
        if is_vouched:
            identity.note(new)
