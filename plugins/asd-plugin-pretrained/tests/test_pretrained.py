import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import soxr
import torch
import transformers as tf
from asd_plugin_pretrained import Pretrained
from asd_plugin_pretrained.checkpoint import CONFIG, FILES, WEIGHTS
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import asd_host
from asd_host import AsdError, UsageError
from asd_host.pooling import pool
from asd_host.simulation import write_dataset
from asd_host.testing import checks

pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filter")

RATE = 16000
SMALL = {"hidden_size": 8, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 8}
WAVE = SMALL | {"conv_dim": (4,) * 7, "num_conv_pos_embedding_groups": 2}
ROWS, COLUMNS = 12, 9  # Patches of 16 by 16, 10 apart, on 128 bands and 100 frames.


def noise(samples, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, samples).astype(np.float32)


def mel_samples(frames):
    return 400 + 160 * (frames - 1)


def extractor(model, **options):
    return Pretrained(Pretrained.Options(model=str(model), **options))


def saved(folder, model, preprocessor):
    """Every weight is random: AST's own start leaves its tokens and positions at zero."""
    random = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        weight.data.normal_(0, 0.2, generator=random)
    model.eval().save_pretrained(folder)
    preprocessor.save_pretrained(folder)
    return folder


def layers(network, preprocessor, samples):
    """The oracle: every layer, as transformers itself computes it."""
    with torch.no_grad():
        inputs = preprocessor(samples, sampling_rate=RATE, return_tensors="pt")
        return [h[0].numpy() for h in network(**inputs, output_hidden_states=True).hidden_states]


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture(scope="module")
def ast(tmp_path_factory):
    model = tf.ASTForAudioClassification(tf.ASTConfig(max_length=100, **SMALL))
    return saved(tmp_path_factory.mktemp("ast"), model, tf.ASTFeatureExtractor(max_length=100))


@pytest.fixture
def copy(ast, tmp_path):
    return shutil.copytree(ast, tmp_path / "encoder")


@pytest.fixture(scope="module")
def whisper():
    try:
        return huggingface_hub.snapshot_download("openai/whisper-tiny", allow_patterns=FILES)
    except Exception as error:
        pytest.skip(f"openai/whisper-tiny cannot be fetched: {type(error).__name__}")


def test_contract(ast):
    for check in checks("pretrained", options={"model": str(ast)}):
        check()


@pytest.mark.parametrize(("frames", "layer"), [(100, 0), (100, None), (100, 4), (46, 3)])
def test_ast_equals_the_library_s_model_of_the_clip_s_length(ast, frames, layer):
    weights = tf.ASTModel.from_pretrained(ast).state_dict()
    columns = (frames - 16) // 10 + 1
    kept = [2 + row * COLUMNS + column for row in range(ROWS) for column in range(columns)]
    positions = "embeddings.position_embeddings"
    weights[positions] = weights[positions][:, [0, 1, *kept]]
    oracle = tf.ASTModel(tf.ASTConfig(max_length=frames, **SMALL)).eval()
    oracle.load_state_dict(weights)
    sound = noise(mel_samples(frames))
    hidden = layers(oracle, tf.ASTFeatureExtractor(max_length=frames), sound)
    patches = hidden[2 if layer is None else layer][2:]
    expected = [np.concatenate(patches[column::columns]) for column in range(columns)]
    found = extractor(ast, layer=layer).extract(sound, RATE)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_late_high_tone_moves_only_the_late_high_patches(ast):
    sound, use = noise(RATE), extractor(ast, layer=0)
    tone = np.sin(2 * np.pi * 6500 * np.arange(4000) / RATE) * np.hanning(4000)
    faulty = sound + np.pad(tone, (12000, 0)).astype(np.float32)
    change = abs(use.extract(faulty, RATE) - use.extract(sound, RATE)).reshape(COLUMNS, ROWS, -1)
    assert change[7:, 11].max() > 0.5
    assert max(change[:6].max(), change[:, :10].max()) < 0.05


@settings(max_examples=15)
@given(st.integers(4000, 50_000))
def test_sound_of_any_length_is_heard_to_its_end(ast, samples):
    sound, use = noise(samples), extractor(ast, layer=0)
    found = use.extract(sound, RATE)
    assert found.shape[1] == ROWS * SMALL["hidden_size"]
    sound[-2400:] *= 10  # A column of patches steps by 0.1 s.
    assert abs(use.extract(sound, RATE) - found)[-1].max() > 0.1


def test_other_rates_are_resampled_and_pooling_gives_one_frame(ast):
    sound = noise(44100)
    expected = pool(extractor(ast).extract(soxr.resample(sound, 44100, RATE), RATE), "max")
    np.testing.assert_array_equal(extractor(ast, pooling="max").extract(sound, 44100), [expected])


@pytest.mark.parametrize(
    ("cls", "options"),
    [
        (tf.Wav2Vec2ForCTC, {}),
        (tf.HubertModel, {"do_stable_layer_norm": True}),
        (tf.WavLMModel, {}),
    ],
)
def test_waveform_encoders_equal_the_library(tmp_path, cls, options):
    model, preprocessor = cls(cls.config_class(**WAVE | options)), tf.Wav2Vec2FeatureExtractor()
    use = extractor(saved(tmp_path, model, preprocessor), layer=3)
    expected = layers(model.base_model, preprocessor, noise(8000))[3]
    before = torch.get_rng_state()
    np.testing.assert_allclose(use.extract(noise(8000), RATE), expected, atol=1e-4)
    assert torch.equal(before, torch.get_rng_state())


def test_whisper_by_name_equals_the_library(whisper):
    use, sound = extractor("openai/whisper-tiny", layer=1), noise(30 * RATE)
    oracle = tf.WhisperModel.from_pretrained(whisper, encoder_layers=2, decoder_layers=0).encoder
    expected = layers(oracle, tf.WhisperFeatureExtractor.from_pretrained(whisper), sound)[1]
    np.testing.assert_allclose(use.extract(sound, RATE), expected, atol=1e-3)
    assert use.extract(sound[:RATE], RATE).shape == (50, 384)
    assert use.fingerprint() == f"openai/whisper-tiny at revision {Path(whisper).name}"


def test_the_hub_is_asked_only_for_what_its_cache_lacks(ast, tmp_path, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no network")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.HfApi, "repo_info", offline)
    repository = tmp_path / "models--maker--encoder"
    (repository / "refs").mkdir(parents=True)
    for branch, commit in [("main", "a" * 40), ("next", "b" * 40)]:
        shutil.copytree(ast, repository / "snapshots" / commit)
        (repository / "refs" / branch).write_text(commit)
        found = extractor("maker/encoder", revision=branch).fingerprint()
        assert found == f"maker/encoder at revision {commit}"
    (repository / "snapshots" / commit / WEIGHTS).unlink()
    with pytest.raises(AsdError, match=r"revision next could not be fetched .*: no network"):
        extractor("maker/encoder", revision="next").fingerprint()


def test_changed_weights_are_refused_by_a_saved_model_and_miss_the_cache(
    copy, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "data", train=4, normal=1, faulty=1, seconds=1)
    Path("run.yaml").write_text(
        "data: {root: data, types: fan}\n"
        "features: {deep: {use: pretrained, options: {model: encoder}}}\n"
        "detectors: {near: {use: neighbour, features: deep}}\n"
    )
    asd_host.run("run.yaml", output="before", jobs=0)
    monkeypatch.chdir("data")

    def score():
        with asd_host.load_model(tmp_path / "before") as model:
            return model.score_samples(noise(RATE), RATE, machine="fan/00").score

    assert np.isfinite(score())
    weights = load_file(copy / WEIGHTS)
    save_file({name: 2 * value for name, value in weights.items()}, copy / WEIGHTS)
    with pytest.raises(UsageError, match=r"was fitted with encoder files of digest \w+, and now"):
        score()
    monkeypatch.chdir(tmp_path)
    asd_host.run("run.yaml", output="after", jobs=0)
    assert Path("before/scores.csv").read_text() != Path("after/scores.csv").read_text()


@pytest.mark.parametrize("name", FILES)
def test_each_file_is_in_the_fingerprint_and_the_place_is_not(ast, copy, name):
    assert extractor(copy).fingerprint() == extractor(ast).fingerprint()
    (copy / name).write_bytes((copy / name).read_bytes() + b" ")
    assert extractor(copy).fingerprint() != extractor(ast).fingerprint()


def test_settings_that_point_to_code_or_to_a_pickle_are_ignored(ast, copy):
    (copy / "custom.py").write_text("raise SystemExit('the code ran')")
    (copy / "adapter_model.bin").write_bytes(b"not weights")
    (copy / "adapter_config.json").write_text('{"base_model_name_or_path": "."}')
    edit(copy / FILES[1], auto_map={"AutoFeatureExtractor": "custom.Mel"})
    edit(
        copy / CONFIG,
        auto_map={"AutoConfig": "custom.Config", "AutoModel": "custom.Model"},
        transformers_weights="adapter_model.bin",
        attn_implementation="custom",
        _attn_implementation_internal="custom",
        quantization_config={"quant_method": "bitsandbytes", "load_in_8bit": True},
    )
    sound = noise(RATE)
    expected = extractor(ast).extract(sound, RATE)
    np.testing.assert_array_equal(extractor(copy).extract(sound, RATE), expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / WEIGHTS).rename(f / "pytorch_model.bin"), "has no model.safetensors"),
        (lambda f: (f / WEIGHTS).write_text("version https"), "model.safetensors .* is damaged"),
        (lambda f: (f / CONFIG).write_text("{"), "config.json .* is damaged"),
        (lambda f: edit(f / CONFIG, model_type="custom"), 'model_type "custom". Choose one of'),
        (lambda f: edit(f / CONFIG, num_hidden_layers=2), "layer is 4, but .* has 2 layers"),
        (lambda f: edit(f / CONFIG, intermediate_size=9), "do not fit its config.json: 12 are"),
        (lambda f: save_file({"x": torch.ones(1)}, f / WEIGHTS), "do not fit its config.json"),
        (shutil.rmtree, "names the folder .*encoder, which does not exist"),
    ],
)
def test_an_unusable_model_is_refused_with_its_cause(copy, spoil, message):
    spoil(copy)
    with pytest.raises(UsageError, match=message):
        extractor(copy, layer=4).extract(noise(RATE), RATE)


@pytest.mark.parametrize("options", [{"model": "~no-such-user/x"}, {"revision": "../main"}])
def test_an_impossible_place_is_refused_with_the_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Pretrained.Options(**options)
