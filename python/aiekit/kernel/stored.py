"""Kernels as JSON, format 1: the job as its author stated it, around the planner's fields."""

import json
from typing import TypeVar

from aiekit._native import kernel as native
from aiekit.errors import KernelError
from aiekit.kernel.layouts import Layout, as_kernel_errors
from aiekit.kernel.values import KernelValue
from aiekit.quoting import excerpt
from aiekit.shuffle.documents import (
    Document,
    format_object,
    naming_kinds,
    parse_object,
    read_fields,
)

_Kernel = TypeVar("_Kernel", bound=KernelValue)


def format_kernel(kernel: KernelValue, name: object = None) -> str:
    planned = json.loads(kernel._native.to_json())
    head = {"format": planned["format"], "id": name}
    return format_object(head | kernel._layout.fields() | planned)


def parse_kernel(cls: type[_Kernel], text: Document) -> _Kernel:
    with naming_kinds(text, expected="a stored kernel", error=KernelError), as_kernel_errors():
        fields = parse_object(text, "a kernel")
        if "error" in fields:
            raise KernelError(f"this answer is an error, not a kernel: {excerpt(fields['error'])}")
        checked = read_fields(native.Kernel.from_json, fields)
    layout = Layout.from_fields(fields)
    if layout.job != checked.job and layout.job.sources() != checked.job.sources():
        raise KernelError("the kernel's job is not what its pattern, sizes, dtype and strides say")
    return cls(layout, checked)
