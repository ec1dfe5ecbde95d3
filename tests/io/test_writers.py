import os

import pandas as pd
import pytest

from pykeen_group.io.writers import open_atomic_path, write_csv


def test_the_file_appears_at_the_end_with_normal_permissions(tmp_path):
    plot, plain = tmp_path / "plot.png", tmp_path / "plain"
    plain.touch()
    with open_atomic_path(plot) as temporary:
        temporary.write_bytes(b"new")
        assert (temporary.parent, temporary.suffix, plot.exists()) == (tmp_path, ".png", False)
    assert plot.read_bytes() == b"new"
    assert plot.stat().st_mode == plain.stat().st_mode


def test_an_interruption_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def write_half():
        with open_atomic_path(path) as temporary:
            temporary.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.csv": "old"}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")
def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.touch(mode=0o600)
    link.symlink_to(path)
    write_csv(pd.DataFrame({"a": [1]}), link)
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("a\n1\n", 0o600, True)


def test_impossible_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"the directory .*absent does not exist"):
        write_csv(pd.DataFrame(), tmp_path / "absent" / "out.csv")
    with pytest.raises(ValueError, match="not a regular file"):
        write_csv(pd.DataFrame(), tmp_path)


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_formulas_are_escaped_and_numbers_are_not(tmp_path, dtype):
    frame = pd.DataFrame(
        {
            "=label": pd.Series(["=A1", "+x", "-x", "@x", "a=b", None], dtype=dtype),
            "score": -1.5,
            "mixed": [-1, "-1", None, 2, 2, 2],
        }
    ).set_axis([0] * 6)
    before = frame.copy()
    write_csv(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "'=label,score,mixed",
        "'=A1,-1.5,-1",
        "'+x,-1.5,'-1",
        "'-x,-1.5,",
        "'@x,-1.5,2",
        "a=b,-1.5,2",
        ",-1.5,2",
    ]
    pd.testing.assert_frame_equal(frame, before)
