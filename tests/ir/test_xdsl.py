"""Our hold on xDSL: public names only, but for one module, and a stated range of releases."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import xdsl

import aiekit
from aiekit.driver import opt
from aiekit.ir.xdsl_version import REQUIREMENT

PACKAGE = Path(aiekit.__file__).parent
INTERNALS = PACKAGE / "ir" / "xdsl_internals.py"


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def member_names(path):
    """The members that a file may reach in xDSL: by dot, `getattr`, import or overriding."""
    derives = (
        path.parent.name == "declare" or "dialects" in path.parts or PACKAGE not in path.parents
    )
    for node in nodes(path):
        match node:
            case ast.Attribute(value, name) if derives or ast.unparse(value) != "self":
                yield name
            case ast.Constant(str(name)) | ast.alias(name):
                yield name
            case ast.ClassDef(body=body) if derives:
                yield from (item.name for item in body if isinstance(item, ast.FunctionDef))


def modules_over_xdsl():
    uses_ir = re.compile(r"^\s*(from|import) (xdsl|aiekit\.ir)\b", re.MULTILINE)
    return [p for p in PACKAGE.rglob("*.py") if uses_ir.search(p.read_text(encoding="utf-8"))]


def test_one_module_holds_every_private_name_of_xdsl():
    root = Path(xdsl.__file__).parent
    sources = [*root.glob("ir/**/*.py"), root / "dialects/builtin.py", root / "rewriter.py"]
    members = {name for path in sources for name in member_names(path)}
    private = {"__dict__", *filter(re.compile(r"_[a-z]\w*").fullmatch, members)}
    found = {path: private.intersection(member_names(path)) for path in modules_over_xdsl()}
    assert found.pop(INTERNALS) >= {"_operands", "_type"}
    assert {path: names for path, names in found.items() if names} == {}


def test_xdsls_parser_and_printer_are_named_only_in_annotations():
    importers = {
        path.relative_to(PACKAGE).as_posix()
        for path in modules_over_xdsl()
        for node in nodes(path)
        if isinstance(node, ast.ImportFrom | ast.Import)
        and re.search(r"\bxdsl\b.*(parser|printer|lexer)", ast.unparse(node), re.IGNORECASE)
    }
    assert importers == {"ir/values/attributes.py"}


def test_the_range_that_is_checked_is_the_one_that_is_declared_and_tested():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert REQUIREMENT in project["project"]["dependencies"]
    oldest, beyond = map(int, re.findall(r"0\.(\d+)", REQUIREMENT))
    ends = rf"XDSL_ENDS \?= 0\.{oldest}\.0 0\.{beyond - 1}\.\d+\n"
    assert re.search(ends, (Path(__file__).parents[2] / "Makefile").read_text("utf-8"))


@pytest.fixture
def with_xdsl(tmp_path):
    """Runs Python where xDSL seems to be of some release; a `hollow` one has nothing in it."""

    def run(version, code, *, hollow=False):
        record = tmp_path / f"xdsl-{version}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: xdsl\nVersion: {version}\n")
        if hollow:
            (tmp_path / "xdsl.py").touch()
        command = [sys.executable, "-c", f"import sys; sys.path.insert(0, '.')\n{code}"]
        return subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)

    return run


OPT = "from aiekit.cli import main; main(['opt'])"


@pytest.mark.parametrize(
    ("version", "hollow"), [("0.72.9", False), ("0.76.0rc1", False), ("0.9", True)]
)
def test_a_command_refuses_another_release_by_name(with_xdsl, version, hollow):
    done = with_xdsl(version, OPT, hollow=hollow)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == (
        f"error: aiekit does not work with xDSL {version}; run `pip install '{REQUIREMENT}'`\n"
    )


def test_help_still_lists_the_commands_that_need_no_xdsl(with_xdsl):
    done = with_xdsl("0.9", "from aiekit.cli import main; main(['--help'])", hollow=True)
    assert done.returncode == 0
    assert re.search(r"(?s)plan .* opt +Unavailable: aiekit does not work", done.stdout)


def test_a_patch_release_is_accepted(with_xdsl):
    assert with_xdsl("0.75.3+local", OPT).stdout == "module {\n}\n"


def test_each_driver_function_refuses_another_release_and_planning_does_not(with_xdsl):
    code = """
import aiekit
from aiekit import driver
aiekit.plan([1, 0], dtype="i32", sources=[2])
for function in (driver.opt, driver.translate, driver.compile):
    try:
        function("")
    except aiekit.Error as error:
        print(error)
"""
    assert with_xdsl("1.0.0", code).stdout.count("does not work with xDSL 1.0.0") == 3


def test_what_releases_of_xdsl_print_differently_comes_out_the_same():
    assert "arith.constant 1 : i32" in opt("%c = arith.constant 1 : i32")
    # Just above a tie, and exactly on it once rounded to f32.
    assert "1.007810e+00 : bf16" in opt("%c = arith.constant 1.00390625001 : bf16")
