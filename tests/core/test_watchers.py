import os
import select

import pytest

from tailroom.platform import file_watch
from tailroom.platform.portable_watch import PortableWatcher
from tests.support.homes import append, replace, until


def _elsewhere():
    return file_watch.open_watcher() if os.name == "nt" else PortableWatcher(lost="")


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(file_watch.InotifyWatcher, marks=pytest.mark.outside),
        pytest.param(_elsewhere, id="portable"),
    ],
)
@pytest.mark.parametrize("change", [append, replace])
def test_both_watchers_report_appends_and_replacements(tmp_path, kind, change):
    file, watcher = tmp_path / "chat.md", kind()
    file.touch()
    watcher.add(str(tmp_path))

    def reported():
        change(file, "line\n")
        return select.select([watcher], [], [], 0.2)[0] and str(file) in watcher.changes()

    until(reported, "an event")
    watcher.close()
