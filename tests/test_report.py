import html
import json
import re
import shutil
import subprocess

import pytest
import soundfile

import asd_host
from asd_host.simulation import simulate

NAME = '<img src=x onerror="document.title=1"> & {{ 7 * 7 }}.wav'

# The page forbids scripts, so this one looks at it from a frame around it.
PROBE = """<iframe src="report.html" width="1100"></iframe><pre></pre><script>
onload = async () => {
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const width = picture => new Promise(done => {
    const image = new Image();
    image.onload = image.onerror = () => done(image.naturalWidth);
    image.src = picture.getAttribute("href");
  });
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title, cases: all("h3").map(h => h.firstChild.textContent.trim()),
    foreign: all("img, script, link").length, overflow: page.documentElement.scrollWidth > 1100,
    marks: all("path.mark").map(mark => mark.getBBox().width),
    seconds: all("audio").map(player => player.duration),
    pictures: await Promise.all(all("image").map(width)),
  });
};
</script>"""


@pytest.fixture(scope="module")
def report(pump_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for name, fault in (NAME, "leak"), ("fine.wav", None):
        soundfile.write(folder / name, simulate("pump", seconds=2, seed=700, fault=fault), 16000)
    (folder / "broken.wav").touch()
    asd_host.load_model(pump_model).score(folder).write_report(folder / "report.html")
    return folder / "report.html"


def test_the_verdict_comes_first_and_nothing_is_fetched(report):
    page = report.read_text()
    assert re.search("<h1>(.*)</h1>", page, re.DOTALL)[1] == (
        "1 of 2 recordings raised an alarm; 1 could not be scored"
    )
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert "<img" not in page


def test_a_browser_shows_pictures_plays_sound_and_keeps_names_as_text(report, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    (probe := report.with_name("probe.html")).write_text(PROBE)
    flags = "headless no-sandbox disable-gpu disable-quic no-first-run disable-sync dump-dom"
    flags += " disable-background-networking disable-component-update"
    flags += f" allow-file-access-from-files virtual-time-budget=5000 user-data-dir={tmp_path}"
    command = [browser, *(f"--{flag}" for flag in flags.split()), probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))
    assert seen["title"].startswith("1 of 2 recordings")
    assert [case.rpartition("/")[2] for case in seen["cases"]] == [NAME]
    assert (seen["foreign"], seen["overflow"], seen["seconds"]) == (0, False, [2])
    assert len(seen["pictures"]) == len(seen["marks"]) == 2
    assert min(seen["pictures"] + seen["marks"]) > 10


def test_labels_add_roc_curves_and_members_side_by_side(run_small, tmp_path):
    metrics = run_small().metrics
    page = (tmp_path / "out" / "report.html").read_text()
    assert f"Mean AUC <b>{metrics.fused.mean.auc:.3f}</b>" in page
    assert page.count(">detection rate<") == 2
    assert f"near on fan: {metrics.members['near'].types[0].auc:.3f}" in page


def test_a_members_training_curve_is_plotted(run_small, unruly, tmp_path):
    run_small(plugins=[unruly], detectors={"lot": {"use": "unruly"}})
    assert "<figcaption>lot: luck</figcaption>" in (tmp_path / "out" / "report.html").read_text()


def test_a_report_survives_recordings_that_have_gone(pump_model, tmp_path):
    soundfile.write(tmp_path / "a.wav", simulate("pump", seconds=2, fault="leak"), 16000)
    scores = asd_host.load_model(pump_model).score(tmp_path)
    (tmp_path / "a.wav").unlink()
    scores.write_report(tmp_path / "report.html")
    assert "1 of 1 recording raised an alarm" in (tmp_path / "report.html").read_text()
