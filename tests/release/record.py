"""Records what the installed aiekit promises: `python tests/release/record.py COMMIT`.

Run it once for each release, with that release installed. The folder that it writes never changes.
"""

import dataclasses
import enum
import importlib.util
import inspect
import json
import sys
from pathlib import Path

import click
import numpy as np

import aiekit
from aiekit import cli, txn
from aiekit.passes import PASSES
from aiekit.passes.pipeline import pass_class

MODULES = ("", ".txn", ".txn.ops", ".containers", ".driver", ".reference")
PROTOCOLS = {
    f"__{name}__"
    for name in ("len", "iter", "getitem", "contains", "bytes", "enter", "exit", "call")
}


def parameters(function):
    """Each as `kind name` or `kind name=default`; None for what has no signature."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(each.name.startswith("_") for each in found):
        return None  # a constructor that only the package can call
    return [
        f"{each.kind.name.lower()} {each.name}"
        + ("" if each.default is each.empty else f"={each.default!r}")
        for each in found
        if each.name != "self"
    ]


def members(cls):
    if issubclass(cls, enum.Enum):
        return {f"{each.name}={each.value}": None for each in cls}
    fields = (
        [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    )
    names = {name for name in (*dir(cls), *fields) if name[0] != "_" or name in PROTOCOLS}
    names -= {*dir(BaseException)}
    found = {name: getattr(cls, name, None) for name in sorted(names)}
    return {
        name: parameters(value) if inspect.isroutine(value) and name[0] != "_" else None
        for name, value in found.items()
    }


def python_names():
    """Every public name, with its parameters if it can be called."""
    names = {}
    for module_name in (f"aiekit{suffix}" for suffix in MODULES):
        if not importlib.util.find_spec(module_name):
            continue
        module = importlib.import_module(module_name)
        for export in module.__all__:
            value, name = getattr(module, export), f"{module_name}.{export}"
            names[name] = parameters(value) if callable(value) else None
            if isinstance(value, type):
                names |= {f"{name}.{member}": each for member, each in members(value).items()}
                names |= {
                    f"{name} is a {base.__name__}": None
                    for base in value.__mro__[1:]
                    if issubclass(base, Exception)
                }
    return names


def command_line(command=cli.main, path="aiekit"):
    """Every flag and argument of every command, with the values that it takes."""
    found = {}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        default = each.default if isinstance(each.default, str | int) else None
        facts = {
            "required": each.required,
            "values": 0 if getattr(each, "is_flag", False) else each.nargs,
            "choices": list(getattr(each.type, "choices", ())),
            "default": default,
        }
        flags = [*each.opts, *each.secondary_opts]
        for flag in [f"argument {arguments.index(each)}"] if each in arguments else flags:
            found[f"{path} {flag}"] = facts
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= command_line(command.get_command(context, name), f"{path} {name}")
    return found


def pass_options():
    """Every pass and each of its options, with its default."""
    found = {}
    for name in PASSES:
        found[name] = None
        for option in dataclasses.fields(pass_class(name)):
            found[f"{name} {option.name}"] = repr(option.default)
    return found


def stored_plans():
    """Between them: every kind of node, scalars, free lanes, shapes, and both targets."""
    rng = np.random.default_rng(1)
    return [
        aiekit.plan("(r c) -> (c r)", r=16, c=16, dtype="u8"),
        aiekit.plan("r c -> c r", r=8, c=6, dtype="bf16", target="aie2"),
        aiekit.plan([*range(3, 19)], dtype="i32", sources=[16, 16]),
        aiekit.plan([5] * 16, dtype="f32", sources=[16]),
        aiekit.plan([0, 1, 2, 3] * 4, dtype="i32", sources=[16], ops=["shuffle", "splat"]),
        aiekit.plan([0, 16, -1, 2, 16, 5], dtype="i32", sources=[16, 1]),
        aiekit.plan(rng.permutation(64).tolist(), dtype="i16", sources=[32, 32]),
    ]


def stored_streams():
    built = txn.TransferBuilder("npu2")
    built.fill(col=0, channel=0, arg=0, dtype="bf16", sizes=[32, 128], strides=[256, 1], offset=64)
    built.wait(built.drain(col=2, channel=1, arg=1, dtype="bf16", sizes=[4096], strides=[1]))
    raw = txn.Builder("npu1")
    raw.write32(0x21F000, 1)
    raw.maskwrite32(0x232000, 1, 3)
    raw.maskpoll32(0x232004, 2, 2)
    raw.blockwrite(0x220000, list(range(40)))
    raw.preempt(2)
    raw.load_pdi(3)
    for op in (
        txn.ops.MaskPoll32Busy(0x232004, 2, 2),
        txn.ops.Noop(),
        txn.ops.LoadPmStart(0, 1),
        txn.ops.CreateScratchpad(16),
        txn.ops.UpdateStateTable(1, 1, 8),
        txn.ops.UpdateReg(0x1D004, 1, 0, 4),
        txn.ops.UpdateScratch(),
        txn.ops.ReadRegs((0x232004, 0)),
        txn.ops.RecordTimer(7),
        txn.ops.MergeSync(2, 1),
        txn.ops.MaskWrite32(0x232000, 1, 3, op_size=32, padding=((7, 0xDEAD),)),
    ):
        raw.append(op)
    packets = [txn.ControlPacket(0x1F000, (1, 2), packet_id=3), txn.ControlPacket(0x32000, (1,))]
    return {
        "transfers": built.finish(),
        "raw": raw.finish(),
        "packets": txn.ControlPackets(packets),
    }


def patcher(stream):
    sites = txn.Patcher(stream)
    sites.offset("position", sites.transfers(arg=0), dtype="bf16", arg_bytes=1 << 20)
    sites.length("count", sites.transfers(arg=1), dtype="bf16")
    return sites


def record(folder):
    folder.mkdir()

    def write(name, text):
        (folder / name).write_text(text.rstrip("\n") + "\n", encoding="utf-8", newline="\n")

    for name, table in (
        ("python", python_names()),
        ("commands", command_line()),
        ("passes", pass_options()),
    ):
        rows = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
        write(f"{name}.json", "{\n" + ",\n".join(rows) + "\n}")
    write("plans.jsonl", "\n".join(plan.to_json() for plan in stored_plans()))
    streams = stored_streams()
    for name, stream in streams.items():
        write(f"{name}.txn", stream.to_text())
        write(f"{name}.bytes", bytes(stream).hex("\n", -32))
    write("patch-table.json", patcher(streams["transfers"]).to_json())


if __name__ == "__main__":
    record(Path(__file__).with_name(sys.argv[1]))
