"""`opt`: read MLIR, run passes, write MLIR."""

import warnings
from collections.abc import Callable, Sequence

from aiekit.driver.arguments import check_callback, pass_requests, source_of
from aiekit.errors import MlirError
from aiekit.files import StrPath
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.expectations import unmet
from aiekit.ir.printing import print_alone, print_module
from aiekit.ir.read.source import SPLIT_MARKER
from aiekit.ir.session import Session
from aiekit.ir.verify.verifier import verify
from aiekit.ir.xdsl_version import require_supported_xdsl
from aiekit.passes.base import Pass
from aiekit.passes.pipeline import parse_request, pass_name, run_pipeline
from aiekit.txn.arguments import flag


def opt(
    text: str,
    passes: str | Sequence[str] = (),
    *,
    generic: bool = False,
    debuginfo: bool = False,
    split_input_file: bool = False,
    verify_diagnostics: bool = False,
    verify_each: bool = False,
    after_each: Callable[[str], object] | None = None,
    filename: StrPath = "<input>",
    on_warning: Callable[[str], object] = warnings.warn,
) -> str:
    """Do what `aiekit opt` does, and return its output.

    `passes` is a pipeline such as `"first{a=1},second"`, or a list of pipelines and flags such as
    `"--first=a=1"`. `filename` is used in diagnostics and locations, and to find files that the
    IR names. `after_each` is given the IR after each pass, and implies `verify_each`. Raises
    `MlirError` if the input is wrong or a pass fails.
    """
    require_supported_xdsl()
    generic, debuginfo = flag("generic", generic), flag("debuginfo", debuginfo)
    split_input_file = flag("split_input_file", split_input_file)
    verify_diagnostics = flag("verify_diagnostics", verify_diagnostics)
    verify_each = flag("verify_each", verify_each)
    check_callback(on_warning)
    if after_each is not None:
        check_callback(after_each, "after_each")
    pipeline = [step for request in pass_requests(passes) for step in parse_request(request)]

    def run(session: Session) -> str:
        module = session.read()
        symbols = Symbols()
        for step, root in run_pipeline(pipeline, module, session):
            if verify_each or after_each is not None:
                _verify_after(step, root, symbols)
            if after_each is not None:
                ir = print_alone(root, generic=generic, debuginfo=debuginfo)
                title = f"IR Dump After {type(step).__name__} ({pass_name(step)})"
                after_each(f"// -----// {title} //----- //\n{ir}")
        if pipeline:
            verify(module)
        return print_module(module, generic=generic, debuginfo=debuginfo)

    def run_expecting(session: Session) -> str:
        output, errors = "", list[Diagnostic]()
        try:
            output = run(session)
        except IRError as error:
            errors = error.diagnostics
        if complaints := unmet(session.source, [*session.warnings, *errors]):
            raise IRError(*complaints)
        return output

    whole = source_of(text, filename)
    outputs, failures = [], []
    for source in whole.split() if split_input_file else [whole]:
        try:
            with Session(source, None if verify_diagnostics else on_warning) as session:
                outputs.append(run_expecting(session) if verify_diagnostics else run(session))
        except MlirError as failure:
            failures.append(failure)
    if failures:
        first = failures[0]
        raise MlirError("\n".join(map(str, failures)), first.file, first.line, first.column)
    return f"\n{SPLIT_MARKER}\n".join(outputs)


def _verify_after(step: Pass, root: Op, symbols: Symbols) -> None:
    try:
        verify(root, symbols)
    except IRError as error:
        raise error.note(root, f"the IR became invalid in {pass_name(step)}") from None
