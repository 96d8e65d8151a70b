"""`opt`: read MLIR, run passes, write MLIR."""

import warnings
from collections.abc import Callable, Sequence

from aiekit.driver.arguments import check_callback, pass_requests, source_of
from aiekit.errors import MlirError
from aiekit.files import StrPath
from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.expectations import unmet
from aiekit.ir.printing import print_module
from aiekit.ir.read.source import SPLIT_MARKER
from aiekit.ir.session import Session
from aiekit.ir.verify.verifier import verify
from aiekit.passes.pipeline import parse_request


def opt(
    text: str,
    passes: str | Sequence[str] = (),
    *,
    generic: bool = False,
    debuginfo: bool = False,
    split_input_file: bool = False,
    verify_diagnostics: bool = False,
    filename: StrPath = "<input>",
    on_warning: Callable[[str], object] = warnings.warn,
) -> str:
    """Do what `aiekit opt` does, and return its output.

    `passes` is a pipeline such as `"first{a=1},second"`, or a list of pipelines and flags such as
    `"--first=a=1"`. `filename` is used in diagnostics and locations, and to find files that the
    IR names. Raises `MlirError` if the input is wrong or a pass fails.
    """
    check_callback(on_warning)
    pipeline = [step for request in pass_requests(passes) for step in parse_request(request)]

    def run(session: Session) -> str:
        module = session.read()
        for step in pipeline:
            step.apply(module, session)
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
