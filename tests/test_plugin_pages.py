"""The READMEs of the DCASE 2020 papers' plugins, against their code and docs/papers.md."""

import re
from pathlib import Path

import pytest
import yaml

from asd_host.manifest import wire
from asd_host.registry.plugins import Registry

ROOT = Path(__file__).parent.parent
PAPERS = (ROOT / "docs" / "papers.md").read_text("utf-8")
PLUGINS = sorted(set(re.findall(r"asd-plugin-(\w+)/README", PAPERS)))


def readme(folder):
    return (ROOT / "plugins" / folder / "README.md").read_text("utf-8")


@pytest.mark.parametrize("name", PLUGINS)
def test_every_option_is_documented_and_the_example_is_valid(name):
    page, registry = readme(f"asd-plugin-{name}"), Registry()
    options = {key for cls in registry.plugin(name).components for key in cls.Options.model_fields}
    assert options <= set(re.findall(r"`(\w+)`", page.partition("## Options")[2]))
    example = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    member = {"use": "neighbour" if "features" in example else "phaseshift"}
    ensemble = wire({"detectors": {"any": member}} | example, registry, name)
    assert name in {spec.origin.name for spec in ensemble.specs}


def test_the_results_are_those_of_the_papers_page():
    pages = "".join(readme(f"asd-plugin-{name}") for name in PLUGINS)
    quoted, table = (set(re.findall(r"\|.* / 0\.\d{3} .*", text)) for text in (pages, PAPERS))
    assert quoted == {row for row in table if "For comparison" not in row}
