"""Real files from mlir-aie, against what upstream's own tools print for them."""

import pytest

from aiekit.driver import opt
from aiekit.ir.read.source import Source


def read(path):
    return path.read_text(encoding="utf-8").strip()


def test_every_design_prints_exactly_as_upstream_does_from_either_form(corpus):
    folders = [path.parent for path in sorted(corpus.glob("data/designs/*/input.mlir"))]
    assert len(folders) == 56
    for folder in folders:
        custom, generic = read(folder / "input.mlir"), read(folder / "generic.mlir")
        assert opt(custom, generic=True).strip() == generic, folder.name
        assert opt(generic).strip() == custom, folder.name


def test_every_design_as_people_write_it_gives_upstreams_generic_form(corpus):
    paths = sorted(corpus.glob("data/syntax/*.generic.mlir"))
    assert len(paths) == 28
    for path in paths:
        written, generic = read(path.with_name(path.name.replace(".generic", ""))), read(path)
        printed = opt(written)
        assert opt(written, generic=True).strip() == generic, path.name
        assert opt(printed, generic=True).strip() == generic, path.name
        assert opt(generic) == printed, path.name


@pytest.mark.parametrize("name", ["config.mlir", "expanded.mlir"])
def test_the_output_of_upstreams_passes_prints_back_unchanged(corpus, name):
    paths = [p for p in corpus.glob(f"data/designs/*/{name}") if p.stat().st_size < 300_000]
    assert len(paths) > 10
    for path in paths:
        assert opt(read(path)).strip() == read(path), path.parent.name


def test_every_lit_file_reads_and_survives_printing(corpus):
    parts = 0
    for path in sorted(corpus.glob("data/lit/**/*.mlir")):
        if path.name.startswith("to_dc_basic") and "generic" not in path.name:
            continue  # CIRCT's hw, sv and esi syntax
        for part in Source.read(path).split():
            if "expected-error" not in part.text:
                generic = opt(part.text, generic=True, filename=str(path))
                assert opt(opt(part.text), generic=True) == generic, path.name
                parts += 1
    assert parts == 149
