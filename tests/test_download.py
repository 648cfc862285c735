import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from asd_host.builtin.dcase.truth import read_truth
from asd_host.builtin.layouts.finding import find_recordings
from asd_host.cli import main

FAN = "fan/train/normal_id_00_0.wav"
PUMP = "pump/train/normal_id_00_0.wav"
RECORD = "/api/records/3678171"
CONTENT = "/records/3678171/files/dev_data_fan.zip?download=1"


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def zenodo(tmp_path, monkeypatch):
    """A loopback server with one record, and the command aimed at it."""
    pages, requests, failures = {}, [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if not self.headers["User-Agent"].startswith("asd-host/"):
                self.send_error(429)
            elif self.path in failures:
                failures.remove(self.path)
                self.send_error(503)
            elif self.path in pages:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(pages[self.path])
            else:
                self.send_error(404)

        def log_message(self, *args):
            pass

    def publish(files, record=3678171):
        listed = [
            {"key": name, "size": len(data), "checksum": f"md5:{hashlib.md5(data).hexdigest()}"}
            for name, data in files.items()
        ]
        pages[f"/api/records/{record}"] = json.dumps({"files": listed}).encode()
        pages.update({f"/records/{record}/files/{n}?download=1": d for n, d in files.items()})

    def call(*options, data_set="dcase2020"):
        address = f"http://127.0.0.1:{server.server_port}"
        fixed = ["download", data_set, "--server", address, "--output", str(tmp_path / "out")]
        return CliRunner().invoke(main, [*fixed, *options], catch_exceptions=False)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("asd_host.builtin.dcase.zenodo.RETRIES", 0)
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    publish({"dev_data_fan.zip": zipped({FAN: "fan"}), "dev_data_pump.zip": zipped({PUMP: "pump"})})
    yield SimpleNamespace(
        pages=pages,
        requests=requests,
        failures=failures,
        publish=publish,
        call=call,
        data=tmp_path / "out" / "dev_data",
    )
    server.shutdown()
    server.server_close()


def test_a_download_is_ready_to_run_and_leaves_no_archive(zenodo):
    result = zenodo.call()
    assert (result.exit_code, result.stdout) == (0, f"{zenodo.data}\n")
    assert [one.name for one in find_recordings(zenodo.data, "dcase").recordings] == [FAN, PUMP]
    assert (zenodo.data / FAN).read_text() == "fan"
    assert not list(zenodo.data.parent.rglob("*.zip"))


def test_a_tilde_that_the_shell_left_is_a_folders_name(zenodo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert zenodo.call("--output=~").exit_code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["~"]


def test_a_second_call_fetches_only_what_is_missing(zenodo):
    zenodo.call()
    (zenodo.data / FAN).unlink()
    zenodo.requests.clear()
    assert zenodo.call().exit_code == 0
    assert zenodo.requests == [RECORD, CONTENT]
    assert (zenodo.data / FAN).exists()


def test_listing_one_type_downloads_nothing(zenodo):
    printed = zenodo.call("--list", "--type", "Fan").stdout
    assert "dev_data_fan.zip" in printed
    assert "pump" not in printed
    assert zenodo.requests == [RECORD]


def test_parts_share_a_folder_and_a_differing_side_file_is_kept(zenodo):
    zenodo.publish({"eval_data_train_fan.zip": zipped({FAN: "a", "fan/a.csv": "first"})}, 3727685)
    test = zipped({"fan/test/id_00_0.wav": "b", "fan/a.csv": "second"})
    zenodo.publish({"eval_data_test_fan.zip": test}, 3841772)
    zenodo.publish({"eval_data_list.csv": b"fan\nid_00_0.wav,anomaly_id_00_0.wav,1\n"}, 3951620)
    assert "Kept fan/a.csv" in zenodo.call("--part", "all", "--type", "fan").stderr
    folder = zenodo.data.with_name("eval_data")
    assert (folder / "fan/a.csv").read_text() == "first"
    recordings = find_recordings(folder, "dcase").recordings
    assert read_truth(folder, recordings).apply(recordings)[0].label == 1


def test_mimii_levels_are_parts(zenodo):
    zenodo.publish(
        {f"{level}_dB_fan.zip": zipped({"a.wav": level}) for level in ("6", "-6")}, 3384388
    )
    assert zenodo.call("--part", "-6_dB", data_set="mimii").exit_code == 0
    assert [path.read_text() for path in zenodo.data.parent.glob("*_dB/a.wav")] == ["-6"]


def test_the_other_spelling_of_a_listing(zenodo):
    file = json.loads(zenodo.pages[RECORD])["files"][0]
    listed = {"filename": file["key"], "filesize": file["size"], "checksum": file["checksum"][4:]}
    zenodo.pages[RECORD] = json.dumps({"files": [listed]}).encode()
    assert zenodo.call().exit_code == 0
    assert (zenodo.data / FAN).exists()


def test_a_passing_failure_is_retried(zenodo, monkeypatch):
    monkeypatch.setattr("asd_host.builtin.dcase.zenodo.RETRIES", 1)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    zenodo.failures.append(CONTENT)
    assert zenodo.call().exit_code == 0
    assert zenodo.requests.count(CONTENT) == 2


def test_a_users_recording_is_never_replaced(zenodo):
    (zenodo.data / FAN).parent.mkdir(parents=True)
    (zenodo.data / FAN).write_text("own")
    result = zenodo.call()
    assert (result.exit_code, (zenodo.data / FAN).read_text()) == (2, "own")
    (zenodo.data / FAN).unlink()
    assert zenodo.call().exit_code == 0
    assert zenodo.requests.count(CONTENT) == 1


@pytest.mark.parametrize(
    ("page", "content", "message"),
    [
        (CONTENT, b"cut off", "does not match its checksum"),
        (CONTENT, b"long" * 999, "sends more than"),
        (CONTENT, None, "404"),
        (RECORD, None, "404"),
        (RECORD, b"<html>Maintenance</html>", "not a listing"),
        (RECORD, b'{"files": [{"key": "a.zip", "size": 1}]}', "checksum"),
        (RECORD, b'{"files": []}', "lists no files"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_answer_unpacks_nothing(zenodo, page, content, message):
    del zenodo.pages[page]
    if content:
        zenodo.pages[page] = content
    result = zenodo.call()
    assert result.exit_code == 1
    assert message in result.stderr
    assert not zenodo.data.exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.zip": zipped({FAN: "", "../outside.wav": ""})}, "outside its folder"),
        ({"a.zip": zipped({"C:\\outside.wav": ""})}, "outside its folder"),
        ({"../a.zip": zipped({FAN: ""})}, "not a listing"),
        ({"a.zip": zipped({FAN: "0" * 10**5})}, "The limits are"),
        ({"a.zip": zipped({"a": "", "b": "", "c": ""})}, "The limits are"),
        ({"a.zip": b"no archive"}, "cannot be unpacked"),
    ],
)
def test_a_wrong_archive_unpacks_nothing(zenodo, monkeypatch, tmp_path, files, message):
    monkeypatch.setattr("asd_host.builtin.dcase.unpacking.SMALL_BYTES", 1000)
    monkeypatch.setattr("asd_host.builtin.dcase.unpacking.MAX_MEMBERS", 2)
    zenodo.publish(files)
    result = zenodo.call()
    assert result.exit_code == 1
    assert message in result.stderr
    assert not list(tmp_path.rglob("*.wav"))


def test_a_full_disk_is_found_before_the_download(zenodo, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=10))
    assert "Make room" in zenodo.call().stderr
    assert zenodo.requests == [RECORD]


@pytest.mark.parametrize(
    ("options", "data_set", "message"),
    [
        ((), "mimi", 'Did you mean "mimii"'),
        (("--part", "evaluaton"), "dcase2020", 'Did you mean "evaluation"'),
        (("--type", "valve"), "2020", "There are dev_data_fan.zip"),
    ],
)
def test_wrong_calls(zenodo, options, data_set, message):
    result = zenodo.call(*options, data_set=data_set)
    assert result.exit_code == 2
    assert message in result.stderr
