"""`python benches/hangs.py CORPUS`: how many broken pairs of design and stream lint finds.

Each real pair is broken in seeded ways. Whether a mutant can finish is decided apart from lint, by
`aiekit.reference.flow`, which runs it forwards. Without CORPUS it gives the times of long streams.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import measure
from aiekit import Error, hw, txn
from aiekit.hw import cores
from aiekit.hw.switches import SWITCHES
from aiekit.reference.flow import first_endless_wait
from aiekit.txn.build.descriptor import Descriptor
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.settings import Choices
from aiekit.txn.files import containers
from hang_mutations import WAYS, Mutant, Pair

MUTANTS_PER_WAY = 3
MOST_OPS = 400
"""The reference takes minutes over longer streams."""
VENDOR_DESIGNS = {
    "conv2d": "SDConv2d",
    "elwadd": "SDAdd",
    "elwmul": "SDMul",
    "gemm": "SDGemm",
    "groupnorm": "SDGroupNorm",
    "layernorm": "SDLayernorm",
    "matmul": "SDMatmul",
}


def real_pairs(corpus: Path) -> Iterator[tuple[str, Path, Path]]:
    for folder in sorted((corpus / "data/designs").iterdir()):
        for config in sorted(folder.glob("config*.bin")):
            device = config.name.removeprefix("config").removesuffix("bin")
            for insts in sorted(folder.glob(f"insts{device}{'' if device == '.' else '*.'}bin")):
                yield folder.name, config, insts
    containers = corpus / "data/containers"
    for line in (containers / "manifest.jsonl").read_text().splitlines():
        if "insts" in (entry := json.loads(line)):
            yield entry["file"], containers / entry["file"], containers / entry["insts"]


def grave(pair: Pair) -> list[txn.Finding]:
    found = pair.stream.lint(design=txn.Design(pair.configuration))
    return [finding for finding in found if finding.severity != "note"]


def working_pairs(corpus: Path) -> Iterator[tuple[str, Pair]]:
    """Those that the reference can run, that finish, and that have a transfer and a wait."""
    for name, design, insts in real_pairs(corpus):
        pair = Pair(txn.load(design), txn.load(insts))
        try:
            usable = len(pair.stream.ops) <= MOST_OPS and pair.pushes() and pair.syncs()
            if usable and first_endless_wait(*pair) is None:
                yield name, pair
        except Error:
            continue


def names(finding: txn.Finding, mutant: Mutant) -> bool:
    """Whether it is at the broken op or mentions it, or, where no op is broken, the tile."""
    if mutant.tile:
        return str(mutant.tile) in finding.message
    mentioned = {finding.op, *map(int, re.findall(r"\bop (\d+)", finding.message))}
    return bool(mentioned & set(mutant.ops))


def false_alarms(corpus: Path) -> None:
    pairs = [(txn.load(insts), design) for _, design, insts in real_pairs(corpus)]
    errors = sum(f.severity == "error" for each, design in pairs for f in each.lint(design=design))
    added = sum(len(set(each.lint(design=design)) - set(each.lint())) for each, design in pairs)
    print(f"{len(pairs)} real pairs: {errors} errors, {added} findings that the design adds")


def vendor_streams(folder: Path) -> None:
    """Lints each distinct stream, with its control packets, and each PDI of each xclbin."""
    counts: Counter[str] = Counter()
    seen = set()
    for path in sorted([*folder.rglob("*.bin"), *folder.rglob("*.xclbin")]):
        try:
            file = containers.read(path)
            contents = [entry.content() for entry in file.entries]
        except Error:
            counts["files that are no stream"] += 1
            continue
        kind = "PDIs" if path.suffix == ".xclbin" else "streams"
        for stream in (txn.Stream(each) for each in contents if isinstance(each, DecodedStream)):
            if (key := hash(bytes(stream))) not in seen:
                seen.add(key)
                severities = {finding.severity for finding in stream.lint()}
                counts.update([kind, *(f"{kind} with {each}s" for each in severities)])
    print(dict(sorted(counts.items())))


def mutations(corpus: Path, verbose: bool) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    pairs = list(working_pairs(corpus))
    for name, pair in pairs:
        before = {(finding.code, finding.message) for finding in grave(pair)}
        for way, mutate in WAYS.items():
            mutants = list(mutate(pair))
            random.Random(f"{name} {way}").shuffle(mutants)
            for make in mutants[:MUTANTS_PER_WAY]:
                mutant = make()
                try:
                    hangs = first_endless_wait(*mutant.pair) is not None
                except Error:
                    continue
                new = [f for f in grave(mutant.pair) if (f.code, f.message) not in before]
                stalls = any(finding.code == "endless-wait" for finding in new)
                counts[way].update(
                    mutants=1,
                    hang=hangs,
                    found=hangs and bool(new),
                    flagged=bool(new),
                    named=bool(new) and names(new[0], mutant),
                    wrong=stalls and not hangs,
                )
                if verbose and ((hangs and not new) or (stalls and not hangs)):
                    print(name, way, mutant.ops, mutant.tile, new[:1])
    counts["all"] = sum(counts.values(), Counter())
    print(f"{len(pairs)} pairs")
    print(f"{'':34} mutants  cannot finish  found   any mutant: flagged  named first")
    for way, count in counts.items():
        found, flagged, named = (
            f"{count[part] / count[whole]:.1%}" if count[whole] else "-"
            for part, whole in (("found", "hang"), ("flagged", "mutants"), ("named", "flagged"))
        )
        made, hang = count["mutants"], count["hang"]
        print(f"{way:34} {made:>7} {hang:>14} {found:>6} {flagged:>21} {named:>12}")
    print(f"called endless, though the reference finishes: {counts['all']['wrong']}")


def relay(kind: hw.TileKind) -> txn.Stream:
    """In each column, from the host to a mem tile or a core and back, through two buffers."""
    builder = txn.Builder("npu2")
    for col in range(8):
        shim, end = hw.Tile(col, 0), hw.Tile(col, 1 if kind is hw.MEM else 2)
        for offset, value in ((0x1F000, 1 << 10), (0x1F004, 1 << 4)):
            builder.write32(shim.address(offset), value)
        circuits = [(shim, ("South", 3), ("North", 0)), (shim, ("North", 0), ("South", 2))]
        circuits += [(end, ("South", 0), ("DMA", 0)), (end, ("DMA", 0), ("South", 0))]
        if kind is hw.CORE:
            sides = ("South", 0), ("North", 0)
            circuits += [(hw.Tile(col, 1), *sides), (hw.Tile(col, 1), *sides[::-1])]
            builder.write32(end.address(cores.CONTROL_OFFSET), cores.ENABLE)
        for tile, source, dest in circuits:
            switch = SWITCHES[tile.kind]
            number = list(switch.slaves).index(source)
            builder.write32(tile.address(switch.masters[dest]), 1 << 31 | number)
            builder.write32(tile.address(switch.slaves[source]), 1 << 31)
        builder.write32(end.address(kind.lock_offsets[0]), 2)
        window = end.window(end)
        locks = window * len(kind.lock_offsets)
        for bd, side in enumerate((0, 0, 1, 1)):
            words = Descriptor(
                elem_bytes=4,
                length=1024,
                address_bytes=window * kind.memory_bytes,
                acquire=(locks + side, -1),
                release=(locks + 1 - side, 1),
                next_bd=bd ^ 1,
            ).encode(kind, "npu2")
            builder.blockwrite(end.address(kind.bd_offsets[bd]), words)
        for side in (0, 1):
            builder.write32(end.address(kind.queue_offsets[side][0]), 2 * side)
    return builder.finish()


def round_trips(count: int, words: int) -> txn.Stream:
    builder = txn.TransferBuilder("npu2")
    for index in range(count):
        where = {"col": index % 8, "channel": 0, "dtype": "i32", "sizes": [words]}
        sent = builder.fill(arg=0, **where)
        builder.wait(builder.drain(arg=1, **where))
        builder.wait(sent)
    return builder.finish()


TIME_LINT = """
import sys, time
from aiekit import txn
for path in sys.argv[1:]:
    stream, seconds = txn.load(path), []
    for _ in range(40):
        start = time.process_time()
        stream.lint()
        seconds.append(time.process_time() - start)
    print(min(seconds))
"""


def plain_lint_seconds(paths: list[Path], baseline: Path | None) -> list[float]:
    """Lint without a design, in a process of its own so that it can be another version's."""
    environment = os.environ | ({"PYTHONPATH": str(baseline)} if baseline else {})
    printed = subprocess.check_output([sys.executable, "-c", TIME_LINT, *paths], env=environment)
    return list(map(float, printed.split()))


def times(baseline: Path | None) -> None:
    print("   through   transfers   bytes each   ns/op: baseline   lint   with the design   ratio")
    for through in (hw.CORE, hw.MEM):
        design = txn.Design(relay(through))
        for count, words in ((5_000, 8192), (250_000, 8192), (50_000, 1 << 28)):
            stream = round_trips(count, words)
            assert stream.lint(design=design) == []
            with tempfile.TemporaryDirectory() as folder:
                stream.save(path := Path(folder, "insts.bin"))
                [before] = plain_lint_seconds([path], baseline)
            alone, both = measure.race(40, stream.lint, partial(stream.lint, design=design))
            old, plain, new = (1e9 * each / len(stream.ops) for each in (before, alone, both))
            figures = f"{old:>17.1f} {plain:>6.1f} {new:>17.1f} {new / old:>7.1f}"
            print(f"{through.name:>10} {2 * count:>11} {4 * words:>12} {figures}")
    print("\n    writes   reading the design: ns/write")
    for copies in (100, 1_000, 10_000):
        once = relay(hw.MEM)
        writes = txn.Stream(_repeated(once, copies))
        [seconds] = measure.race(5, partial(txn.Design, writes))
        print(f"{len(writes.ops):>10} {seconds * 1e9 / len(writes.ops):>30.1f}")


def _repeated(stream: txn.Stream, copies: int) -> bytes:
    words = np.concatenate([stream.words[:4], np.tile(stream.words[4:], copies)])
    words[2:4] = len(stream.ops) * copies, words.nbytes
    return words.tobytes()


def vendor_pairs(folder: Path) -> Iterator[tuple[str, Path, Path]]:
    """The longest stream of each of some operators, with the xclbin that it runs on."""
    for prefix, design in VENDOR_DESIGNS.items():
        streams = folder.glob(f"transaction/stx/sd/{prefix}_*.bin")
        longest = max(streams, key=lambda path: path.stat().st_size)
        yield prefix, folder / f"xclbin/stx/{design}.xclbin", longest


def real_times(pairs: list[tuple[str, Path, Path]], baseline: Path | None) -> None:
    befores, ratios = plain_lint_seconds([insts for _, _, insts in pairs], baseline), []
    for (_, design, insts), before in zip(pairs, befores, strict=True):
        lint = partial(txn.load(insts).lint, design=design)
        reading, both = measure.race(40, partial(Choices.read, design), lint)
        ratios.append(both / (before + reading))
    print("lint with the design / (the baseline's lint + reading the design):")
    print(f"least {min(ratios):.2f}, median {median(ratios):.2f}, most {max(ratios):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path)
    parser.add_argument("--baseline", type=Path, help="a folder that holds an older aiekit package")
    parser.add_argument("--vendor", type=Path, help="only lint a checkout of DynamicDispatch")
    parser.add_argument("-v", action="store_true", help="list the mutants that are misjudged")
    given = parser.parse_args()
    if given.vendor:
        real_times(list(vendor_pairs(given.vendor)), given.baseline)
        vendor_streams(given.vendor)
    elif given.corpus:
        false_alarms(given.corpus)
        real_times(list(real_pairs(given.corpus)), given.baseline)
        mutations(given.corpus, given.v)
    else:
        times(given.baseline)
