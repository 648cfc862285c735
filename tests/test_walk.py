import os

import pytest

from asd_host.errors import UsageError
from asd_host.recordings import find_files, walk


def make(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()


def below(root):
    return [path.relative_to(root).as_posix() for path in find_files([root])[0]]


def test_audio_is_found_in_order_and_the_rest_is_counted(tmp_path):
    audio = ["rec2.WAV", "rec10.wav", "a/x.flac", "b/x.flac", "b/ポンプ, é 1.m4a"]
    junk = ["._rec2.wav", ".DS_Store", "notes.txt", "wav", ".git/x.wav", "__MACOSX/rec2.wav"]
    make(tmp_path, *audio, *junk)
    assert below(tmp_path) == audio
    assert len(find_files([tmp_path])[1].ignored) == len(junk)


def test_a_named_file_is_taken_whatever_its_suffix_and_only_once(tmp_path):
    make(tmp_path, "memo.dat", "a.wav")
    found, _ = find_files([tmp_path / "memo.dat", tmp_path / "a.wav", tmp_path, tmp_path])
    assert found == [tmp_path / "memo.dat", tmp_path / "a.wav"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(UsageError, match="nowhere: no such file"):
        find_files([tmp_path / "nowhere"])


def test_links_are_followed_and_loops_end(tmp_path):
    make(tmp_path, "root/real/a.wav", "elsewhere/b.wav", "neighbour/c.wav")
    root = tmp_path / "root"
    for link, target in {
        "alias": root / "real",
        "linked": tmp_path / "elsewhere",
        "real/back": root,
        "real/up": tmp_path,
        "itself": root / "itself",
        "broken.wav": tmp_path / "gone.wav",
    }.items():
        (root / link).symlink_to(target)
    assert below(root) == ["broken.wav", "linked/b.wav", "real/a.wav"]


def test_a_pipe_is_no_recording(tmp_path):
    os.mkfifo(tmp_path / "live.wav")
    assert below(tmp_path) == []


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(walk, "MAX_ENTRIES", 2)
    make(tmp_path, "a.wav", "b.wav", "c.wav")
    with pytest.raises(UsageError, match="over 2 files"):
        find_files([tmp_path])
