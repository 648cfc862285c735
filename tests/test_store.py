import os

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from asd_host.errors import AsdError, DamagedFile
from asd_host.store import Cache, key_of, replacing
from asd_host.store.atomic import remove_abandoned

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
ARRAYS = arrays.arrays(
    st.sampled_from(["?", "u1", "i8", "f2", "f4", "f8", "c8"]),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=4),
)
NAMES = st.text() | st.sampled_from(["", ".", "..", "a/b", "%", "@json"])


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("store"))


@given(st.dictionaries(NAMES, JSON | ARRAYS, max_size=4))
def test_any_state_comes_back_as_it_was(cache, state):
    cache.put("fits", "key", state)
    back = cache.get("fits", "key")
    assert back.keys() == state.keys()
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            np.testing.assert_array_equal(back[name], value, strict=True)
        else:
            assert back[name] == value


@given(st.data())
def test_a_flipped_bit_is_noticed_or_harmless(cache, data):
    values = np.arange(1.0, 300.0)
    cache.put("scores", "key", {"values": values, "plain": [1, "two"]})
    path = cache.path("scores", "key")
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    path.write_bytes(content)
    try:
        back = cache.get("scores", "key")
    except DamagedFile:
        assert not Cache(cache.folder, verify=True).has("scores", "key")
    else:
        assert back["plain"] == [1, "two"]
        assert back["values"].tolist() == values.tolist()


@given(st.lists(JSON, max_size=3), st.lists(JSON, max_size=3))
def test_other_parts_give_another_key(first, second):
    assert first == second or key_of(*first) != key_of(*second)


def external_link(file, other):
    file["x"] = h5py.ExternalLink(str(other), "x")


def external_storage(file, other):
    file.create_dataset("x", (4,), "u1", external=[(str(other), 0, 4)])


def virtual(file, other):
    layout = h5py.VirtualLayout((4,), "i8")
    layout[:] = h5py.VirtualSource(str(other), "x", (4,))
    file.create_virtual_dataset("x", layout)


@pytest.mark.parametrize(
    ("plant", "cause"),
    [
        (external_link, "is a link"),
        (external_storage, "in another file"),
        (virtual, "in another file"),
        (lambda file, _: file.create_dataset("x", data="text"), "not a numeric array"),
        (lambda file, _: file.create_dataset("x", data=[1], compression="gzip"), "filter"),
        (lambda file, _: file.create_dataset("x", (1 << 40,), "f8", chunks=(8,)), "over the limit"),
        (lambda file, _: file.create_dataset("x", (1 << 29,), "f8", chunks=(8,)), "does not hold"),
    ],
)
def test_what_the_host_never_writes_is_never_read(cache, plant, cause):
    cache.put("fits", "other", {"x": np.arange(4)})
    with h5py.File(cache.path("fits", "foreign"), "w") as file:
        plant(file, cache.path("fits", "other"))
    with pytest.raises(DamagedFile, match=cause):
        cache.get("fits", "foreign")


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(AsdError, match="No space left"), replacing(path) as partial:
        partial.write_text("ne")
        raise OSError(28, "full")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_only_old_partial_files_are_swept(tmp_path):
    for name in ".old.asd-partial", ".live.asd-partial", "notes.txt":
        (tmp_path / name).touch()
        if "live" not in name:
            os.utime(tmp_path / name, (0, 0))
    remove_abandoned(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".live.asd-partial", "notes.txt"]


def test_the_cache_command_reports_and_clears_only_its_own(asd, tmp_path):
    Cache(tmp_path).put("fits", key_of(1), {"x": np.zeros(250_000)})
    (tmp_path / "fits" / "mine.h5").touch()
    assert "In all: 2.0 MB" in asd("cache", "--cache", tmp_path).stdout
    asd("cache", "--clear", "--cache", tmp_path)
    assert [path.name for path in tmp_path.glob("fits/*")] == ["mine.h5"]
