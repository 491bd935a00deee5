"""Which file systems are taken for ones that may hang."""

import pytest

from tailroom.platform import mounts


@pytest.mark.parametrize(
    ("kind", "is_remote"),
    [("fuse", True), ("fuse.sshfs", True), ("nfs4", True), ("fuseblk", False), ("ext4", False)],
)
def test_a_mount_is_known_by_its_kind(monkeypatch, tmp_path, kind, is_remote):
    monkeypatch.setattr(mounts, "listed", lambda: [(str(tmp_path), kind)])
    assert mounts.is_remote(str(tmp_path / "chat.md")) == is_remote
