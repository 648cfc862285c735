import re
from pathlib import Path

import numpy as np
import pytest

from asd_host.cli.metrics_table import print_metrics
from asd_host.contract import Machine
from asd_host.metrics import measure
from asd_host.recordings import Recording


def metrics(seed, kinds=("ToyConveyor", "fan"), year=2020):
    recordings = [
        Recording(Path("a"), "a", Machine(kind, number), "test", label, domain)
        for kind in kinds
        for number in ("00", "02")
        for label in (0, 1) * 9
        for domain in (("source", "target") if year > 2020 else (None,))
    ]
    return measure(recordings, np.random.default_rng(seed).random(len(recordings)), year)


@pytest.mark.parametrize("width", [20, 80])
def test_every_members_figures_are_printed_whole(capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    members = {f"classifier_{seed}": metrics(seed) for seed in range(8)}
    print_metrics(metrics(9), members)
    lines = capsys.readouterr().out.splitlines()
    means = " ".join(line for line in lines if line.startswith("mean"))
    for name, member in members.items():
        assert sum(name in line for line in lines) == 2
        assert f"{member.mean.auc:.3f}" in means
        assert f"{member.mean.pauc:.3f}" in means
    assert "…" not in "".join(lines)
    assert width < 80 or max(map(len, lines)) <= 80


def test_names_stay_text(capsys):
    print_metrics(metrics(0, ["[/bold]:smile:\x1b[2J"]), {"[red]": metrics(1)})
    printed = capsys.readouterr().out
    assert "[/bold]:smile:?[2J/00" in printed
    assert "[red]" in printed


def test_domains_and_the_official_figure(capsys):
    figures = metrics(0, year=2023)
    print_metrics(figures)
    printed = capsys.readouterr().out
    source, target = (f"{part.auc:.3f}" for part in figures.machines[0].domains)
    assert re.search(rf"fan/00 .* {source} +{target}\n", printed)
    assert f"pAUC: {figures.official.value:.4f}" in printed
