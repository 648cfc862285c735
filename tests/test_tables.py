import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asd_host.builtin.layouts.finding import find_recordings
from asd_host.errors import UsageError
from asd_host.recordings import csv_files

CLEAN = 'path,machine,split,label\naudio/a.wav,fan,train,normal\n"audio/é, b.wav",fan,test,1\n'


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "audio").mkdir()
    for name in ("a.wav", "é, b.wav"):
        (tmp_path / "audio" / name).touch()

    def read(text):
        (tmp_path / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        inventory = find_recordings(tmp_path, "table")
        return [(r.name, str(r.machine), r.split, r.label) for r in inventory.recordings]

    return read


@pytest.fixture
def numbers(tmp_path):
    def read(*cells):
        table = csv_files.Table(tmp_path, (), None)
        return table.numbers([csv_files.Row(n, (cell,)) for n, cell in enumerate(cells, 1)], 0)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,\n"),
        CLEAN.replace("audio/", "audio\\"),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        CLEAN.replace("fan,test,1", "FAN , Test., 1.0E+00 "),
        CLEAN.replace("normal", ""),
        "Hall 2, May; all fans\n\n" + CLEAN + "# checked\n",
        CLEAN + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total,,,1\n# audio/old.wav,fan,test,1\n",
        "sep=;\nPath;Machine;Split;Label\naudio/a.wav;fan;train;OK\naudio/é, b.wav;fan;test;faulty",
        "\tLabel\tFile name\tnote\tsplit\tmachine\n1\t0\t./audio/a.wav\tx\ttrain\tfan\n"
        "2\tTRUE\taudio/é, b.wav\t\ttest\tfan\n",
    ],
)
def test_a_table_however_it_was_saved(listed, text):
    assert listed(text) == [
        ("audio/a.wav", "fan", "train", 0),
        ("audio/é, b.wav", "fan", "test", 1),
    ]


@pytest.mark.parametrize(
    "columns",
    ["machine\n{},fan/00", "Machine type,Machine ID\n{},fan,00", "machine,machine_id\n{},fan,00"],
)
def test_machine_ids_stay_text(listed, columns):
    assert listed("path," + columns.format("audio/a.wav")) == [
        ("audio/a.wav", "fan/00", "train", 0)
    ]


def test_a_name_that_starts_like_a_comment_is_kept(listed):
    assert listed("machine,path\n#2,audio/a.wav\n") == [("audio/a.wav", "#2", "train", 0)]
    assert listed(CLEAN + "#3.wav,fan,train,0\n")[0][0] == "#3.wav"


def test_with_no_label_column_the_names_give_the_labels(listed):
    rows = listed("path,split\naudio/a.wav,test\nanomaly_id_00_1.wav,test\nnormal/b.wav,test\n")
    assert [row[3] for row in rows] == [1, None, 0]


def test_a_fault_never_trains(listed):
    rows = "audio/c.wav,fan,train,anomaly\naudio/faulty_1.wav,fan,train,\n"
    assert listed(CLEAN + rows) == listed(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN + "c.wav,fan,tset,0\nd.wav,fan,test,2\n",
            r':4: unknown split "tset".*\n.*:5: .*"2"',
        ),
        (CLEAN + "audio/a.wav,fan,test,0\n", ":4: line 2 says something else"),
        (CLEAN + "c.wav,fan,test,\x1b[0m\n", r':4: unknown label "\?\[0m"'),
        (CLEAN + "c.wav,,test,0\n", ":4: the machine is empty"),
        (CLEAN + "c.wav,f\0n,test,0\n", ":4: .*control character"),
        (CLEAN + '"c.wav,fan,test,0\nd.wav,fan,test,0\n', ":4: .*quotation mark"),
        (CLEAN.replace("split", "spilt"), 'Did you mean "split"'),
        (CLEAN.replace("audio/", "sound/"), "none of its recordings exists"),
        (CLEAN.encode("cp1252"), ':3: .*"CSV UTF-8"'),
        (CLEAN.encode("utf-16"), '"CSV UTF-8"'),
        ("audio/a.wav,fan,train,0\n", "no header"),
        ("path,machine\n", "lists no recordings"),
    ],
)
def test_a_wrong_table_names_the_line_and_the_cause(listed, text, message):
    with pytest.raises(UsageError, match=message):
        listed(text)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 50), ("MAX_LINES", 2)])
def test_limits(listed, monkeypatch, limit, value):
    monkeypatch.setattr(csv_files, limit, value)
    with pytest.raises(UsageError, match="at most"):
        listed(CLEAN)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "-2e-3"], [1.234, -0.002]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1\N{NO-BREAK SPACE}234,5", "1'000", "\N{MINUS SIGN}1,5E+02"], [1234.5, 1000, -150]),
        (["inf", "1"], [math.inf, 1]),
    ],
)
def test_a_column_has_one_decimal_mark(numbers, cells, values):
    assert numbers(*cells) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], ":2: .*1.234 or as 1234"),
        (["0.5", "0,5"], ":2: .*another decimal mark"),
        (["1_0"], "not a number"),
    ],
)
def test_an_ambiguous_number_is_not_guessed(numbers, cells, message):
    with pytest.raises(UsageError, match=message):
        numbers(*cells)


@given(
    st.lists(st.lists(st.text(st.sampled_from('aé ,;"|\t'), min_size=1), min_size=2, max_size=2)),
    st.sampled_from(csv_files.SEPARATORS),
)
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, separator):
    rows = [[f"x{cell}x" for cell in row] for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["path", "machine"], *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    table = csv_files.read_table(path, lambda cells: "path" in cells)
    assert [list(row.cells) for row in table.rows[table.start + 1 :]] == rows
