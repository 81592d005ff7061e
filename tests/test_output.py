import pytest

from perfcast.output import whole_folder


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


def write(folder, *files):
    with whole_folder(folder) as staged:
        for name in files:
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).touch()


def test_our_folders_are_replaced_and_the_users_are_kept(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/mine.pdf").touch()
    write(tmp_path, "figures/a.pdf", "model/old")
    write(tmp_path, "figures/a.pdf", "model/new")
    assert names(tmp_path) == ["figures/a.pdf", "figures/mine.pdf", "model/new"]


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError):
        write(tmp_path / "out", "first", "no/such/folder")
    assert not list(tmp_path.iterdir())
