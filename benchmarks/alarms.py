"""Verdicts and conditions on real recordings, through the product. docs/alarms.md has the figures.

Usage: python benchmarks/alarms.py [PART...] [--data DIR] [--manifest FILE]
"""

import argparse
import tempfile
from pathlib import Path

from alarms_ablations import ablations
from alarms_bench import Bench
from alarms_recordings import adding, cutting, few_takes, joined, recordings
from alarms_signals import formats, outlier, states
from alarms_trends import histories, noisy

PARTS = {
    part.__name__: part
    for part in (
        histories,
        noisy,
        recordings,
        few_takes,
        cutting,
        adding,
        joined,
        states,
        formats,
        outlier,
        ablations,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--manifest", type=Path, help="instead of the default one")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    if not options.data.is_dir():
        parser.error(f"no real recordings in {options.data}. Give their folder with --data.")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or PARTS:
            part = PARTS[name]
            print(f"\n{name}: {part.__doc__}")
            part(Bench(options.data, options.manifest, Path(scratch)))


if __name__ == "__main__":
    main()
