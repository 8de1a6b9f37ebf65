import os

import pytest

from mdexact.errors import InputError
from mdexact.output import output_folder, replacing, require_distinct


def test_a_folder_that_does_not_exist_is_no_file_name(tmp_path):
    with pytest.raises(InputError, match="file name"), replacing(f"{tmp_path}/new/") as scratch:
        scratch.write_text("text")
    assert not list(tmp_path.iterdir())


def test_a_read_only_file_is_kept(tmp_path, monkeypatch):
    (path := tmp_path / "kept").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    with pytest.raises(InputError, match="read-only"), replacing(path) as scratch:
        scratch.write_text("new")
    assert path.read_text() == "old"


def test_only_the_folders_made_for_failed_work_are_removed(tmp_path):
    (tmp_path / "old").mkdir()
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "old" / "a" / "b"):
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [tmp_path / "old"]


def test_two_outputs_cannot_share_a_file(tmp_path):
    require_distinct([f"{tmp_path}/a", f"{tmp_path}/b", None], [])
    with pytest.raises(InputError, match="Two outputs"):
        require_distinct([f"{tmp_path}/a", f"{tmp_path}/./a"], [])


@pytest.mark.parametrize("path", [None, 3, "a\0b"])
@pytest.mark.parametrize("opened", [replacing, output_folder])
def test_what_is_no_path_is_refused(opened, path):
    with pytest.raises(InputError, match="Expected a path"), opened(path):
        pass
