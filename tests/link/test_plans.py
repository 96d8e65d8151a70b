"""`aiekit link`: plans as people save them, their mistakes, and the map."""

import json
from pathlib import Path

import pytest

from aiekit import txn
from aiekit.containers import Linker, LinkError, read
from link.samples import loads, write_builds
from manual import run

DATA = Path(__file__).with_name("data")
PLAN = """\
buffers = ["x", "weights", "y"]
temporaries = ["h"]
bytes = { weights = 4194304 }

[[step]]
design = "gemm/final.xclbin"
stream = "gemm/insts.bin"
args = ["x", "weights+0x100000", "h"]

[[step]]
design = "gelu/final.xclbin"
stream = "gelu/insts.bin"
args = ["h", "y"]
"""


@pytest.fixture(autouse=True)
def builds(tmp_path, monkeypatch):
    write_builds(tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("plan.toml").write_text(PLAN)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_stored_plan_and_map_of_format_1():
    Path("old.toml").write_bytes((DATA / "plan-format-1.toml").read_bytes())
    linked = Linker.from_plan("old.toml").link()
    stream = linked.elf.stream("model:forward")
    assert (loads(stream), linked.elf.columns, linked.elf.kernels[0].buffers) == ([1, 2], 2, 4)
    places = [(each.arg, each.offset_bytes) for each in stream.transfers()]
    assert places == [(0, 0), (1, 0x100000), (3, 0), (3, 0), (2, 64)]
    linked.elf.save("old.elf")
    Path("old.elf.linkmap.json").write_bytes((DATA / "map-format-1.json").read_bytes())
    assert "is op 3 of the stream of step 2 of" in run("aiekit txn explain old.elf --op 21").output


def test_paths_count_from_the_plan_and_pipes_work(cli, tmp_path):
    done = cli("link", "../plan.toml", "-o", "model.elf", cwd=tmp_path / "gemm")
    assert (done.returncode, done.stderr) == (0, "")
    piped = cli("link", "-", "-o", "-", stdin=PLAN, cwd=tmp_path)
    assert piped.raw == Path("gemm/model.elf").read_bytes()
    assert piped.stderr == done.stdout


@pytest.mark.parametrize("options", [("-o", "out.pdi"), ("-o", "out.xclbin", "--mode", "load")])
def test_an_output_that_cannot_be_what_was_asked_is_wrong_usage(cli, options):
    assert cli("link", "plan.toml", *options).returncode == 2
    assert not Path(options[1]).exists()


@pytest.mark.parametrize(
    "saved",
    [
        PLAN.encode("utf-8-sig"),
        PLAN.encode("utf-16"),
        PLAN.replace("\n", "\r\n").encode(),
        PLAN.replace('"', "'").replace("/", "\\").encode(),
        PLAN.replace("+0x100000", " + 1_048_576").replace("4194304", "0x40_0000").encode(),
        PLAN.replace('"y"]', '"y",\n]  # the end').replace('"gemm/', '"./gemm/').encode(),
    ],
)
def test_a_plan_links_however_it_was_saved(saved):
    Path("saved.toml").write_bytes(saved)
    assert Linker.from_plan("saved.toml").link().elf == Linker.from_plan("plan.toml").link().elf


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("temporaries", "temporary", "temporary: is no key of a plan; did you mean 'temporaries'"),
        ('stream = "gelu', 'steam = "gelu', "step 2: steam: is no key of a step; did you mean"),
        ('args = ["h", "y"]', "", "step 2: args: is missing"),
        ('["h", "y"]', '["h", "y"]\nmode = "load"', r"step 2: mode: belongs above the first \["),
        ('["h", "y"]', '"h, y"', "step 2: args: must be a list"),
        ('["h", "y"]', '["h"]', "step 2: args: has 1 of the 2"),
        ('["h", "y"]', '["h", "y", "x"]', r"step 2: args\[2\]: is x, but the stream takes 2"),
        ('["h", "y"]', '["h", "_"]', r'step 2: args\[1\]: is "_", but the stream uses'),
        ('["h", "y"]', '["h", 2]', r"step 2: args\[1\]: must be such as"),
        ('["h", "y"]', "[h, y]", "step 2: args: cannot be read as TOML.*line 13"),
        ('= "gelu/f', '=\u00a0"gelu/f', "step 2: design: .*holds a no-break space"),
        ("weights+", "weigths+", r"step 1: args\[1\]: 'weigths' is not among.*mean 'weights'"),
        ("+0x100000", "+4k", r"step 1: args\[1\]: '4k' is no offset"),
        ("+0x100000", "+-4", r"step 1: args\[1\]: '-4' is no offset"),
        ("+0x100000", "+6", r"step 1: args\[1\]: the offset 6 is no multiple of 4"),
        ("+0x100000", "+0x100000000", r"step 1: args\[1\]: the offset must be"),
        ("+0x100000", "+0x3ffffc", r"step 1: args\[1\]: weights\+0x3ffffc is too small"),
        ("gelu/final", "gelu/other", "step 2: design: cannot read gelu/other.xclbin"),
        ("gelu/final", r"gelu\final", "step 2: design: .*backslash"),
        ("gelu/insts", r"gelu\insts", "step 2: stream: .*backslash"),
        ("gelu/final.xclbin", "gelu/insts.bin", "step 2: design: gelu/insts.bin is a stream"),
        ("gelu/insts.bin", "gelu/final.xclbin", "step 2: stream: gelu/final.xclbin is an xclbin"),
        ("gelu/insts.bin", "plan.toml", "step 2: stream: .*this is a link plan"),
        ("gelu/insts.bin", "gelu", "step 2: stream: cannot read"),
        ('"gelu/insts.bin"', "7", "step 2: stream: must be a path"),
        ('"gelu/final.xclbin"', '{ a = "x" }', "step 2: design: a table's keys"),
        ('["x", "weights", "y"]', '["x", "x"]', "buffers: has 'x' twice"),
        ('["x", "weights", "y"]', '["x", "\\u001b[2J"]', r"buffers: '\\x1b\[2J' is no name"),
        ('buffers = ["x", "weights", "y"]', "", "buffers: is missing"),
        ('["h"]', '["x"]', "temporaries: 'x' is also among the buffers"),
        ("{ weights", "{ w", "bytes: 'w' is not among"),
        ("4194304", '"4 MiB"', "bytes: the size of weights must be a whole number"),
        ("4194304", "-4", "bytes: the size of weights must be a whole number"),
        ("buffers", 'kernel = "a:b:c"\nbuffers', "kernel: 'a:b:c' is no name"),
        ("buffers", 'kernel = "2d"\nbuffers', "kernel: .*digit"),
        ("buffers", 'mode = "fast"\nbuffers', "mode: must be 'load' or 'expand'"),
        ("buffers", 'device = "gpu"\nbuffers', "device: 'gpu' is no device"),
        ("buffers", "format = 2\nbuffers", "format: is 2, but this release reads 1"),
        (PLAN, "buffers = []", r"step: the plan has no \[\[step"),
        (PLAN, "buffers = []\n[step]\nargs = []", "step: each step is a table"),
        (PLAN, "a = " + "[" * 5000, "cannot be read as TOML"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_names_the_step_and_the_key(old, new, message):
    assert old in PLAN
    Path("plan.toml").write_text(PLAN.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(LinkError, match=f"^plan.toml: {message}"):
        Linker.from_plan("plan.toml").link()


def test_another_file_in_place_of_the_plan():
    assert "this is an xclbin" in run("aiekit link gemm/final.xclbin -o x.elf").output
    Path("large.toml").write_bytes(b"#" * (16 << 20) + b"\n")
    assert "limit of 16 MiB" in run("aiekit link large.toml -o x.elf").output


def test_after_an_error_no_file_has_changed():
    assert run("aiekit link plan.toml -o model.elf").exit_code == 0
    Path("bad.toml").write_text(PLAN.replace('["h", "y"]', '["h+4", "y"]'))
    Path("folder.elf").mkdir()
    before = contents()
    for line, status in {
        "bad.toml -o model.elf": 1,
        "plan.toml -o gemm/insts.bin": 1,
        "plan.toml -o gelu/final.xclbin": 1,
        "plan.toml -o folder.elf": 1,
        "plan.toml -o absent/model.elf": 1,
        "plan.toml -o plan.toml": 2,
        "plan.toml -o model.xclbin --mode load": 2,
    }.items():
        assert run(f"aiekit link {line}").exit_code == status, line
        assert contents() == before


def test_names_stay_text():
    Path("gelu").rename("ge\u202elu")
    text = PLAN.replace("gelu/", "ge\u202elu/").replace('"y"', '"<y & {op}>"')
    Path("plan.toml").write_text('kernel = "a<b>:$(c)"\n' + text, encoding="utf-8")
    for line in ("aiekit link plan.toml -o x.elf", "aiekit txn explain x.elf --op 20"):
        output = run(line).output
        assert all(part in output for part in ("ge\\u202elu/", "<y & {op}>", "a<b>:$(c)"))
    assert dict(read("x.elf").instance_names) == {".ctrltext.0": "a<b>:$(c)"}


@pytest.mark.parametrize("mode", ["load", "expand"])
def test_the_map_leads_from_every_op_to_its_source(mode):
    linked = Linker.from_plan("plan.toml").link(mode=mode)
    (kernel,), (stream,) = linked.map.kernels, linked.streams.values()
    sources = {"stream": txn.load("gelu/insts.bin"), "configuration": txn.load("gelu/final.xclbin")}
    named = [(op, kernel.describe(op.index)[0]) for op in stream.ops]
    for role, source in sources.items():
        own = [(op, text) for op, text in named if "step 2" in text and f"the {role}" in text]
        assert len(own) == (0 if (role, mode) == ("configuration", "load") else len(source.ops))
        assert all(op.name == source.ops[int(text.split()[4])].name for op, text in own)


def test_explain_names_the_step_from_a_log_and_ignores_a_stale_map():
    run("aiekit link plan.toml -o x.elf")
    Path("log").write_text("amdxdna: TXN OP ID: 0x11\n")
    assert "step 2 of main:sequence" in run("aiekit txn explain x.elf --log log").output
    path = Path("x.elf.linkmap.json")
    stored = json.loads(path.read_text())
    stale = json.dumps(stored).replace(stored["kernels"][0]["sha256"], "0")
    del stored["kernels"][0]["spans"][:]
    for text, reason in (
        (stale, "another ELF"),
        ("[", "no link map"),
        (json.dumps(stored), "no link"),
    ):
        path.write_text(text)
        done = run("aiekit txn explain x.elf --op 17")
        assert (done.exit_code, reason in done.output, "> op 17" in done.output) == (0, True, True)
