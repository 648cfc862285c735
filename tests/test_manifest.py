import json
import time
import tracemalloc
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import asd_host
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.manifest import parsing, wire
from asd_host.manifest.json_schema import json_schema
from asd_host.registry.plugins import Registry

MANIFESTS = sorted((Path(__file__).parent.parent / "manifests").glob("*.yaml"))
REGISTRY = Registry()
CLEAN = """\
features:
  bands: {use: spectrum}
detectors:
  near:
    use: neighbour
    options: {k: 2, whiten: true}
alarm: {false_alarm_rate: 0.001}
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "pump.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return asd_host.validate(path).manifest

    return load


@pytest.fixture(scope="module")
def schema():
    return json_schema(REGISTRY)


@pytest.mark.parametrize("path", MANIFESTS, ids=lambda path: path.name)
def test_every_shipped_manifest_is_valid_for_the_host_and_for_editors(path, schema):
    assert asd_host.validate(path).members
    jsonschema.validate(parsing.parse(path.read_bytes()).data, schema)


def test_the_schema_knows_each_plugins_options(schema):
    wrong = {"detectors": {"near": {"use": "neighbour", "options": {"kk": 1}}}}
    with pytest.raises(jsonschema.ValidationError, match="kk"):
        jsonschema.validate(wrong, schema)


def test_the_default_needs_only_the_host():
    assert all(
        spec.origin.distribution == "asd-host" for spec in asd_host.validate(DEFAULT_MANIFEST).specs
    )


def test_all_problems_are_listed_with_lines_and_suggestions(load):
    with pytest.raises(asd_host.UsageError) as caught:
        load(
            "data: {layuot: dcase}\n"
            "features:\n"
            "  bands: {use: spectrum}\n"
            "detectors:\n"
            "  a: {use: neighbour, options: {metrik: cosine, k: 0}}\n"
            "  b: {use: neighbor}\n"
            "  c: {use: neighbour, features: band}\n"
            "  c: {use: neighbour}\n"
            "fusion: {use: mean, options: {weights: {aa: 1}}}\n"
        )
    head, *lines = str(caught.value).splitlines()
    expected = [
        ':1: data.layuot: unknown key. Did you mean "layout"?',
        ":5: detectors.a.options.k: should be greater than or equal to 1, not 0.",
        ':5: detectors.a.options.metrik: unknown option. Did you mean "metric"?',
        ':6: detectors.b.use: plugin "neighbor" is not installed. Did you mean "neighbour"?',
        ':7: detectors.c.features: no features "band". Did you mean "bands"?',
        ":8: detectors.c: given twice, first on line 7. Keep one.",
        ':9: fusion.options: weights: no member is named "aa". Did you mean "a"?',
    ]
    assert head == "7 problems in the manifest"
    assert [line.partition("pump.yaml")[2] for line in lines] == expected


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# A title\n---\n\n{CLEAN}\n...\n",
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("k: 2", 'k: "2"').replace("true", "Yes"),
        CLEAN.replace("neighbour", "Neighbour"),
        CLEAN + "fusion:\ndata:\n",
        CLEAN + "fusion: {options: {}}\n",
        CLEAN.replace("{k: 2,", "{<<: {k: 2},"),
        json.dumps(yaml.safe_load(CLEAN)),
    ],
)
def test_a_manifest_means_the_same_however_it_is_saved(load, text):
    assert load(text) == load(CLEAN)


def test_names_that_yaml_takes_for_numbers_or_truth_stay_names(load):
    manifest = load(CLEAN.replace("near", "no") + "data: {types: [00, 010, on], root: 2024.10}\n")
    assert manifest.data.root == "2024.10"
    assert manifest.data.types == ("00", "010", "on")
    assert list(manifest.detectors) == ["no"]


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("#" * (1 << 20), "limit of 256 KiB", id="size"),
        pytest.param("a: " + "[" * 100_000, "limit of 20 levels", id="nesting"),
        pytest.param(BOMB, "limit of 20,000 values", id="aliases"),
        ("a: &a [*a]", "no finished anchor"),
        ("a: !!python/object/apply:os.getcwd []", "no YAML tags"),
        ("detectors:\n\ta: {}", "a tab"),
        ("", "a manifest is a mapping"),
        ("detectors: {score: {use: phaseshift}}", "cannot name a column"),
        ("detectors: {a: {use: os.path}}", 'plugin "os" is not installed'),
        (b"# \xe9\n" + CLEAN.encode(), "Save it as UTF-8"),
    ],
)
def test_a_refusal_is_quick_and_small_and_names_its_cause(load, text, cause):
    load(CLEAN)
    began = time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(asd_host.UsageError, match=cause):
            load(text)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    assert time.process_time() - began < 5


WORDS = st.text("abc_ :#-é", min_size=1, max_size=6)
SCALARS = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats(-1e9, 1e9) | WORDS


def trees(keys, scalars):
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=12,
    )


@given(st.dictionaries(WORDS, trees(WORDS, SCALARS), max_size=4), st.booleans())
def test_the_parser_reads_what_pyyaml_writes(data, flow):
    text = yaml.safe_dump(data, default_flow_style=flow, allow_unicode=True)
    assert parsing.parse(text.encode()).data == data


@given(st.text(" \n-:[]{}&*!|>'\"#,?<a1", max_size=40))
def test_any_text_parses_or_is_refused_with_a_message(text):
    try:
        assert isinstance(parsing.parse(text.encode()), parsing.Document)
    except parsing.Unparsable as error:
        assert error.problem.message


KEYS = st.sampled_from(["use", "options", "features", "k", "scope", "weights", "tune_on", "a"])
VALUES = trees(KEYS, SCALARS | st.sampled_from(["neighbour", "spectrum", "mean", "a"]))


@given(st.sampled_from(["features", "detectors", "fusion", "data", "audio", "seed"]), VALUES)
def test_any_structure_is_wired_or_refused_with_its_place(section, value):
    try:
        assert wire(yaml.safe_load(CLEAN) | {section: value}, REGISTRY, "here").members
    except asd_host.UsageError as error:
        assert "here: " in str(error)
