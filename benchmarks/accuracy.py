"""Every manifest's accuracy beside PyOD's, on real and on remixed sound. See docs/accuracy.md."""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
import yaml
from accuracy_bootstrap import Scores, areas, difference, interval, read_scores
from accuracy_sets import RATE, REMIXES, read_machines, remix

import asd_host
from asd_host import Machine
from asd_host.store import key_of

ROOT = Path(__file__).resolve().parent.parent
DEFAULT = ROOT / "manifests" / "default.yaml"
COLLECTIONS = ("mimii", "compressor")
KEPT_APART = "04"
ABLATED = (
    ("mimii", None),
    ("mimii", "resplit"),
    ("mimii", "speeds between"),
    ("compressor", None),
    ("compressor", "speeds between"),
    ("compressor", "loud added fault"),
)
Rows = Iterator[Sequence[str]]


def balanced() -> Any:
    from pyod.models.embedding import EmbeddingOD

    return EmbeddingOD.for_audio("balanced")


def autoencoder() -> Any:
    from pyod.models.audio_ae import AudioAE

    return AudioAE(sr=RATE)


PEERS = {'PyOD `for_audio("balanced")`': balanced, "PyOD `AudioAE`": autoencoder}


@dataclass(frozen=True)
class Bench:
    data: Path
    output: Path
    manifests: list[str]
    runs: list[Path]
    finished_only: bool
    jobs: int | None

    def run(self, manifest: Path, root: Path, name: str) -> Path:
        """The scores.csv of a run. The host's cache spares the work that was done before."""
        print(f"Running {name}", file=sys.stderr)
        run = asd_host.run(manifest, data=root, output=self.output / name, jobs=self.jobs)
        return run.output / "scores.csv"

    def shipped(self, manifest: str, collection: str) -> Scores | None:
        name = f"{manifest}-{collection}"
        if manifest != DEFAULT.stem:
            for folder in self.runs:
                if (finished := folder / name / "scores.csv").exists():
                    return read_scores(finished)
            if self.finished_only:
                return None
        try:
            return read_scores(self.run(DEFAULT.with_stem(manifest), self.data / collection, name))
        except asd_host.AsdError as error:
            if manifest == DEFAULT.stem:
                raise
            print(f"{name}: {error}", file=sys.stderr)
            return None

    def peer(self, make: Callable[[], Any], root: Path) -> Scores:
        """One model for each machine. Its scores are kept under a digest of the sound."""
        scores = {}
        for machine in read_machines(root):
            tests = machine.faulty + machine.normal
            heard = [
                [xxhash.xxh3_64_hexdigest(sound.tobytes()) for sound in part]
                for part in (machine.train, tests)
            ]
            kept = self.output / "peers" / f"{key_of(version('pyod'), make.__name__, heard)}.npy"
            if not kept.exists():
                kept.parent.mkdir(parents=True, exist_ok=True)
                model = make().fit([(sound, RATE) for sound in machine.train])
                np.save(kept, model.decision_function([(sound, RATE) for sound in tests]))
            labels = np.repeat([1, 0], [len(machine.faulty), len(machine.normal)])
            scores[Machine(machine.type, machine.id)] = (np.load(kept), labels)
        return scores

    @contextmanager
    def sounds(self, collection: str, remixed: str | None) -> Iterator[Path]:
        if not remixed:
            yield self.data / collection
            return
        with tempfile.TemporaryDirectory() as folder:
            for machine in read_machines(self.data / collection):
                remix(remixed, machine).write(Path(folder))
            yield Path(folder)


def apart(scores: Scores, kept_apart: bool) -> Scores:
    return {m: pair for m, pair in scores.items() if (m.id == KEPT_APART) == kept_apart}


def manifests(bench: Bench) -> Rows:
    """A table for each collection, best first."""
    for collection in COLLECTIONS:
        names = dict.fromkeys([DEFAULT.stem, *bench.manifests])
        found = {f"`{name}`": bench.shipped(name, collection) for name in names}
        found |= {name: bench.peer(make, bench.data / collection) for name, make in PEERS.items()}
        systems = {name: scores for name, scores in found.items() if scores}
        default = systems["`default`"]
        halves = [False, True] if apart(default, True) else []
        titles = ["ids 00, 02", f"id {KEPT_APART}"] if halves else []
        yield [f"`{collection}`", "AUC", "pAUC", "AUC minus the default's", *titles]
        for name, scores in sorted(systems.items(), key=lambda item: -areas(item[1])[0]):
            change = "" if scores is default else difference(scores, default)
            parts = (f"{areas(apart(scores, half))[0]:.3f}" for half in halves)
            yield [name, interval(scores), f"{areas(scores)[1]:.3f}", change, *parts]
        for name in sorted(found.keys() - systems.keys()):
            yield [name, "not run", "", "", *[""] * len(titles)]
        yield []


def remixes(bench: Bench) -> Rows:
    lead = "lead over PyOD"
    yield ["remix", "`mimii`", f"its id {KEPT_APART}", lead, "`compressor`", lead]
    for name in (None, *REMIXES):
        cells = [name or "none"]
        for collection in COLLECTIONS:
            with bench.sounds(collection, name) as root:
                ours = read_scores(bench.run(DEFAULT, root, "remix"))
                theirs = bench.peer(balanced, root)
            cells += [f"{areas(part)[0]:.3f}" for part in (ours, apart(ours, True)) if part]
            cells.append(difference(ours, theirs))
        yield cells


def ablation(bench: Bench) -> Rows:
    manifest = yaml.safe_load(DEFAULT.read_text())
    options = manifest["fusion"]["options"]
    variants = {
        f"without `{member}`": {"options": options | {"weights": options["weights"] | {member: 0}}}
        for member in manifest["detectors"]
    }
    variants["equal weights"] = {"options": options | {"weights": {}}}
    variants["no floors"] = {"options": options | {"floors": {}}}
    variants["no limits"] = {"options": options | {"limits": {}}}
    columns = []
    for collection, name in ABLATED:
        with bench.sounds(collection, name) as root:
            whole = bench.run(DEFAULT, root, "ablation")
            default = read_scores(whole)
            tried = [read_scores(whole, member) for member in manifest["detectors"]]
            for fusion in variants.values():
                variant = bench.output / "ablation.yaml"
                changed = manifest | {"fusion": manifest["fusion"] | fusion}
                variant.write_text(yaml.safe_dump(changed))
                tried.append(read_scores(bench.run(variant, root, "ablation")))
        title = f"`{collection}`" + (f", {name}" if name else "")
        columns.append(
            [title, f"{areas(default)[0]:.3f}", *(difference(s, default) for s in tried)]
        )
    alone = [f"`{member}` alone" for member in manifest["detectors"]]
    yield from zip(["variant", "default", *alone, *variants], *columns, strict=True)


PARTS = {part.__name__: part for part in (manifests, remixes, ablation)}


def markdown(rows: Rows) -> str:
    """An empty row ends a table, and the first row of each is its head."""
    lines = [""]
    for row in rows:
        rule = [] if lines[-1] or not row else ["|" + "---|" * len(row)]
        lines += [f"| {' | '.join(row)} |" if row else "", *rule]
    return "\n".join(lines).strip()


def main() -> None:
    shipped = sorted(path.stem for path in DEFAULT.parent.glob("*.yaml"))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="the tables to make")
    add("--manifests", nargs="+", choices=shipped, default=shipped, help="default: all")
    add("--data", type=Path, default=ROOT.parent / "shared" / "data", help="holds the collections")
    add(
        "--output", type=Path, default=ROOT / "runs" / "accuracy", help="for runs and peers' scores"
    )
    add(
        "--runs", type=Path, nargs="+", default=[], help="folders of MANIFEST-COLLECTION/scores.csv"
    )
    add("--finished-only", action="store_true", help="run no manifest but the default")
    add("--jobs", type=int, help="as for asd-host run")
    add("--write", type=Path, metavar="PAGE", help="also replace the tables in this page")
    args = parser.parse_args()
    if missing := [name for name in COLLECTIONS if not (args.data / name).is_dir()]:
        print(f"Skipped: {args.data} has no {' and no '.join(missing)}. Pass --data DIR.")
        return
    bench = Bench(args.data, args.output, args.manifests, args.runs, args.finished_only, args.jobs)
    for part in args.parts:
        tables = markdown(PARTS[part](bench))
        print(tables, end="\n\n", flush=True)
        if args.write:
            before, _, after = re.split(f"<!-- /?{part} -->", args.write.read_text())
            args.write.write_text(f"{before}<!-- {part} -->\n\n{tables}\n\n<!-- /{part} -->{after}")


if __name__ == "__main__":
    main()
