"""Pipelines in MLIR's notation: `builtin.module(aie.device(first{a=1 b=2}), second)`."""

import dataclasses
import difflib
import importlib
import re
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from aiekit.errors import Error
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.nesting import children
from aiekit.ir.read.token_parser import MAX_DEPTH
from aiekit.ir.session import Session
from aiekit.passes import PASSES
from aiekit.passes.base import Pass

_QUOTED = r"""\"[^"]*+"|'[^']*+'|\{[^{}]*+\}"""
_TOKEN = re.compile(rf"""\s*+(?:([\w.-]++)\s*+(\(|\{{(?:{_QUOTED}|[^{{}}"'])*+\}})?|(\S))""")
_OPTION = re.compile(rf"([^\s=]++)(?:=((?:{_QUOTED}|\S)*+))?|\S")
BOOLEANS = {"": True, "true": True, "1": True, "false": False, "0": False}


class PipelineError(Error):
    """A pass, an option or a pipeline that does not exist or cannot be read."""


@dataclass(frozen=True)
class Nested:
    """Steps to run on each op of one name that stands directly inside another."""

    op_name: str
    steps: Sequence["Step"]

    def targets(self, root: Op) -> list[Op]:
        any_name = self.op_name == "any"
        inside = children(root, Op)
        return [op for op in inside if (op.isolated if any_name else op.name == self.op_name)]


Step: TypeAlias = Pass | Nested


def run_pipeline(steps: Sequence[Step], root: Op, session: Session) -> Iterator[tuple[Pass, Op]]:
    """Run the steps, stopping after each pass to give it and the op that it ran on."""
    for step in steps:
        if isinstance(step, Nested):
            for op in step.targets(root):
                yield from run_pipeline(step.steps, op, session)
        else:
            step.apply(root, session)
            yield step, root


def pass_name(step: Pass) -> str:
    """The name that a pipeline gives a pass."""
    return next(name for name, place in PASSES.items() if place.endswith(f":{type(step).__name__}"))


def pass_class(name: str) -> type[Pass]:
    if name not in PASSES:
        close = difflib.get_close_matches(name, PASSES, 1, 0.8)
        hint = f"did you mean '{close[0]}'?" if close else f"the passes are {', '.join(PASSES)}"
        raise PipelineError(f"no pass is named {name!r}; {hint}")
    module, _, cls = PASSES[name].partition(":")
    found: type[Pass] = getattr(importlib.import_module(f"aiekit.passes.{module}"), cls)
    return found


def option_types(cls: type[Pass]) -> dict[str, object]:
    """A pass's options, under their command-line names."""
    hints = typing.get_type_hints(cls)
    return {field.name.replace("_", "-"): hints[field.name] for field in dataclasses.fields(cls)}


def make_pass(name: str, options: str = "") -> Pass:
    """A pass with options such as `a=1 b="two words" c`."""
    cls = pass_class(name)
    types, values = option_types(cls), {}
    for match in _OPTION.finditer(options):
        key, text = match[1] or match[0], match[2] or ""
        if key not in types:
            known = f"its options are {', '.join(types)}" if types else "it takes none"
            raise PipelineError(f"{name} has no option {key!r}; {known}")
        if re.fullmatch(_QUOTED, text):
            text = text[1:-1]
        values[key.replace("-", "_")] = _option_value(f"option {key} of {name}", text, types[key])
    return cls(**values)


def _option_value(what: str, text: str, type: object) -> object:
    if type is not str and re.search(r",[\w-]+=", text) and str not in typing.get_args(type):
        raise PipelineError(f"{what} is {text!r}; separate options by spaces, not by commas")
    if type is bool:
        if text.lower() not in BOOLEANS:
            raise PipelineError(f"{what} must be true or false, not {text!r}")
        return BOOLEANS[text.lower()]
    if type is int:
        try:
            return int(text, 0)
        except ValueError:
            raise PipelineError(f"{what} must be an integer, not {text!r}") from None
    if typing.get_origin(type) is typing.Literal and text not in typing.get_args(type):
        raise PipelineError(f"{what} must be {' or '.join(typing.get_args(type))}, not {text!r}")
    return text


def parse_pipeline(text: str) -> list[Step]:
    """The passes to run on a module. An outer `builtin.module(...)` names the module itself."""
    open_levels: list[tuple[str, list[Step]]] = [(Module.name, [])]
    after_item = False
    for match in _TOKEN.finditer(text):
        name, suffix, punctuation = match.groups()
        if punctuation == "," and after_item:
            after_item = False
        elif punctuation == ")" and len(open_levels) > 1:
            op_name, passes = open_levels.pop()
            open_levels[-1][1].append(Nested(op_name, passes))
            after_item = True
        elif punctuation or after_item or len(open_levels) > MAX_DEPTH:
            raise PipelineError(f"cannot read the pass pipeline at {text[match.start() :][:40]!r}")
        elif suffix == "(":
            open_levels.append((name, []))
        else:
            step = make_pass(name, (suffix or "{}")[1:-1])
            if step.anchor not in (None, open_levels[-1][0]):
                raise PipelineError(
                    f"{name} runs on '{step.anchor}', not on '{open_levels[-1][0]}'"
                )
            open_levels[-1][1].append(step)
            after_item = True
    if len(open_levels) > 1:
        raise PipelineError("the pass pipeline lacks a ')'")
    match open_levels[0][1]:
        case [Nested(Module.name | "any", inner)]:
            return list(inner)
    return open_levels[0][1]


def parse_request(request: str) -> list[Step]:
    """Pipeline text, or one flag: `--name`, `--name=options` or `--pass-pipeline=...`."""
    if not request.startswith("-"):
        return parse_pipeline(request)
    name, _, value = request.removeprefix("-").removeprefix("-").partition("=")
    if re.fullmatch(_QUOTED, value):  # quotes that no shell has removed
        value = value[1:-1]
    return parse_pipeline(value) if name == "pass-pipeline" else [make_pass(name, value)]
