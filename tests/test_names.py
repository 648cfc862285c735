import pytest
from hypothesis import given
from hypothesis import strategies as st

from asd_host.recordings import names
from asd_host.recordings.inventory import natural
from asd_host.recordings.names import DcaseName
from asd_host.recordings.subjects import subject

suffixes = st.sampled_from([".wav", ".WAV", ".flac", ".m4a", ".3gp"])
values = st.from_regex(r"[A-Za-z0-9]{1,4}(\.[0-9])?", fullmatch=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("anomaly_id_01_00000000.wav", DcaseName("01", False, 1)),
        ("id_05_00000000.wav", DcaseName("05", False)),
        ("Normal_ID_00_kühl, 1.WAV", DcaseName("00", False, 0)),
        ("section_00_source_test_normal_0000.wav", DcaseName("00", True, 0, "source")),
        ("section_03_target_test_0000.wav", DcaseName("03", True, None, "target")),
        ("section_03_0000.wav", DcaseName("03", True)),
        ("section_00_test_0000.wav", DcaseName("00", True)),
        ("section_00_source_train_normal_0007_.wav", DcaseName("00", True, 0, "source")),
        (
            "section_00_target_test_anomaly_0012_id_01_spd_3.1V",
            DcaseName("00", True, 1, "target", "id_01_spd_3.1V"),
        ),
        ("rapid_01_0.wav", None),
        ("pump.wav", None),
    ],
)
def test_each_years_names(name, expected):
    assert names.parse_dcase(name) == expected


@given(
    st.integers(0, 99),
    st.sampled_from(["source", "target"]),
    st.sampled_from(["train", "test"]),
    st.integers(0, 1),
    st.dictionaries(st.from_regex(r"[a-z-]{1,5}|anomaly|normal", fullmatch=True), values),
    suffixes,
)
def test_a_section_name_gives_back_its_parts(section, domain, split, label, attributes, suffix):
    tail = "".join(f"_{key}_{value}" for key, value in attributes.items())
    name = (
        f"section_{section:02}_{domain}_{split}_{['normal', 'anomaly'][label]}_0007{tail}{suffix}"
    )
    parsed = names.parse_dcase(name)
    assert parsed[:4] == (f"{section:02}", True, label, domain)
    assert names.parse_attributes(parsed.attributes) == attributes
    assert names.file_label(name) == label


@given(st.integers(0, 999), st.sampled_from([None, 0, 1]), st.text(min_size=1), suffixes)
def test_an_id_name_gives_back_its_parts(number, label, rest, suffix):
    start = {None: "", 0: "normal_", 1: "anomaly_"}[label]
    parsed = names.parse_dcase(f"{start}id_{number:02}_{rest}{suffix}")
    assert parsed == DcaseName(f"{number:02}", False, label)


@given(st.text())
def test_any_text_can_be_read_as_a_name(text):
    assert names.file_label(text) in (None, 0, 1)
    assert len(subject(text)) <= len(text)


def test_attributes_that_are_no_pairs_stay_whole():
    assert names.parse_attributes("noAttribute") == {}
    assert names.parse_attributes("strength_1_ambient") == {"condition": "strength_1_ambient"}


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("pump_faulty_3.wav", 1),
        ("BearingFault2.wav", 1),
        ("ABNORMAL.wav", 1),
        ("normal_speed_broken_blade.wav", 1),
        ("not normal.wav", 1),
        ("normal3.wav", 0),
        ("no_fault.wav", 0),
        ("fault-free.wav", 0),
        ("default.wav", None),
        ("normalised.wav", None),
        ("anomaly_detection_1.wav", None),
    ],
)
def test_label_words(name, label):
    assert names.file_label(name) == label


@given(st.lists(st.integers(0, 10**12), unique=True))
def test_numbers_sort_by_value(numbers):
    ordered = sorted((f"rec{number}.wav" for number in numbers), key=natural)
    assert ordered == [f"rec{number}.wav" for number in sorted(numbers)]


@given(st.dates(), st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%Y%m%d", "%d %B", "%A", "%Y/%m"]))
def test_no_date_names_a_machine(date, style):
    assert not any(map(subject, date.strftime(style).split("/")))
