"""Each stated limit, from both sides, in a process with little memory and time."""

import pytest

MAIN = "from aiekit.cli import main; main()"
TOO_DEEP = "nesting is deeper than the limit of 500 levels"


@pytest.fixture
def capped(capped_python, tmp_path):
    def run(text, *flags, stdin=None):
        path = tmp_path / "in.mlir"
        if text is not None:
            path.write_text(text, encoding="utf-8")
        done = capped_python(MAIN, "opt", "-" if stdin else path, *flags, stdin=stdin)
        assert "Traceback" not in done.stderr, done.stderr[-2000:]
        return done

    return run


def attribute(value):
    return f'"a.b"() {{x = {value}}} : () -> ()'


NESTINGS = {
    "loops": lambda n: (
        "%c = arith.constant 0 : index\n"
        + "".join(f"scf.for %i{k} = %c to %c step %c {{" for k in range(n))
        + "}" * n
    ),
    "generic regions": lambda n: '"a.b"() ({' * n + "}) : () -> ()" * n,
    "lists": lambda n: attribute("[" * n + "unit" + "]" * n),
    "dictionaries": lambda n: attribute("{a = " * n + "unit" + "}" * n),
    "types": lambda n: '"a.b"() : () -> ' + "tuple<" * n + "i7" + ">" * n,
    "function types": lambda n: '"a.b"() : () -> (' + "(" * n + "i7" + ") -> i1" * n + ")",
    "locations": lambda n: "module {} loc(" + '"n"(' * n + '"f":1:1' + ")" * n + ")",
    "unknown attributes": lambda n: attribute("#a.b" + "<" * n + ">" * n),
    "aliases": lambda n: (
        "#a0 = unit\n" + "".join(f"#a{k + 1} = [#a{k}]\n" for k in range(n)) + attribute(f"#a{n}")
    ),
}


def test_500_levels_of_every_kind_are_read_and_printed_and_read_again(capped):
    text = "\n// -----\n".join(nest(500) for nest in NESTINGS.values())
    for flags in ([], ["--mlir-print-op-generic", "--mlir-print-debuginfo"], []):
        done = capped(text, "--split-input-file", *flags)
        assert done.returncode == 0, done.stderr
        text = done.stdout


def test_the_deepest_attribute_fits_in_the_deepest_region(capped):
    text = '"a.b"() ({' * 500 + NESTINGS["dictionaries"](500) + "}) : () -> ()" * 500
    assert capped(text).stdout.count("{a") == 500


@pytest.mark.parametrize("levels", [502, 30_000])
def test_deeper_nesting_of_every_kind_is_refused(capped, levels):
    texts = [nest(levels) for nest in NESTINGS.values()]
    texts.append(attribute(f"dense<{'[' * levels}1{']' * levels}> : tensor<1xi8>"))
    texts.append(attribute(f"affine_map<(d) -> ({'(' * levels}d{')' * levels})>"))
    texts.append(attribute(f"affine_map<(d) -> ({'d + ' * levels}d)>"))
    done = capped("\n// -----\n".join(texts), "--split-input-file")
    assert (done.returncode, done.stdout, done.stderr.count(TOO_DEEP)) == (1, "", len(texts))


def test_the_501st_region_is_the_first_too_many(capped):
    assert TOO_DEEP in capped(NESTINGS["loops"](501)).stderr


@pytest.mark.parametrize("piped", [False, True])
def test_a_file_over_200_mb_is_refused(capped, tmp_path, piped):
    with (tmp_path / "in.mlir").open("w+b") as file:
        file.truncate(200_000_001)
        done = capped(None, stdin=file if piped else None)
    assert done.returncode == 1
    assert "larger than the limit of 200 MB" in done.stderr


def test_text_that_stands_for_far_more_than_its_size_costs_little(capped):
    doubling = "#a0 = [1]\n" + "".join(f"#a{k + 1} = [#a{k}, #a{k}]\n" for k in range(60))
    wide = f'#a = "{"x" * 500_000}"\n' + attribute(f"[{'#a, ' * 1000}1]")
    refused = {
        doubling: "is too large when written out",
        wide: "too large when its aliases are written out",
        attribute("1 : i99999999999"): "limited to 4096 bits",
        attribute("9" * 100_000): "this integer is too long",
        attribute("tensor<99999999999999999999xi8>"): "this shape is too large",
        attribute(f"vector<{'1x' * 1_000_000}i8>"): "this shape is too large",
        "%0:99999999999 = arith.constant 1 : i8": "defines 1 results",
        attribute('"' + "a" * 1_000_000): "this string is not closed",
    }
    done = capped("\n// -----\n".join(refused), "--split-input-file")
    errors = [line for line in done.stderr.splitlines() if ": error: " in line]
    for error, message in zip(errors, refused.values(), strict=True):
        assert message in error
    splat = "dense<7> : tensor<1000000x1000000xi64>"
    assert splat in capped(attribute(splat)).stdout
