"""The lines for IRON are run against a model of its classes, which moves real bytes.

The signatures are those of mlir-aie's `python/iron` at 3ca0193, less what the lines leave out,
and the rules for dimensions are those of its `DMABDOp::verify`.
"""

import math
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings

import aiekit
from aiekit.kernel.iron import dims_in_elements
from kernel.sample_jobs import EXAMPLES, expected, in_memory, jobs, plan, random_tile, visited


def order(dims, array_type):
    """The bytes of a buffer in the order of its stream."""
    (length,), dtype = array_type.__args__
    width = np.dtype(dtype.__args__[0]).itemsize
    assert length * width % 4 == 0
    if dims:
        assert len(dims) <= 4
        assert all(1 <= size <= 512 and 1 <= stride <= length for size, stride in dims)
        assert width == 4 or dims[-1][1] == 1
        assert math.prod(size for size, _ in dims) == length
    return visited(dims, length * width, width)


class ObjectFifo:
    def __init__(self, obj_type, *, depth=2, name=None):
        self.type, self.depth, self.stream = obj_type, depth, None

    def prod(self):
        return self

    def cons(self, depth=None, dims_from_stream=None):
        def forward(tile=None, obj_type=None, depth=None, name=None, dims_to_stream=None):
            def stream():
                buffer = np.zeros_like(arriving := self.stream())
                buffer[order(dims_from_stream, self.type)] = arriving
                return buffer[order(dims_to_stream, obj_type)]

            forwarded = ObjectFifo(obj_type, depth=depth or self.depth)
            forwarded.stream = stream
            return forwarded

        return SimpleNamespace(forward=forward, fifo=self)


def run_lines(kernel, name="f"):
    iron = SimpleNamespace(
        ObjectFifo=ObjectFifo,
        Buffer=lambda type, name: SimpleNamespace(type=type),
        ExternalFunction=lambda name, source_string, arg_types: (name, source_string, arg_types),
        Worker=lambda core_fn, fn_args: (core_fn, fn_args),
    )
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "aie.iron", iron)
        patch.setitem(sys.modules, "ml_dtypes", SimpleNamespace(bfloat16=np.uint16))
        exec(kernel.to_iron(name), names)
    return names


def check_program(kernel):
    names, tile = run_lines(kernel), random_tile(kernel, np.random.default_rng(0))
    source = in_memory(tile, kernel.in_stride)
    result = in_memory(expected(kernel, tile), kernel.out_stride)
    width = np.dtype(names["f_in"].type.__args__[1].__args__[0]).itemsize
    names["f_in"].stream = lambda: source[visited(names.get("f_in_dims"), len(source), width)]
    if kernel.needs_core:
        core, (arriving, leaving, (name, text, types), *scratch) = names["f_worker"]
        assert (name, text) == ("f", kernel.to_cpp("f"))
        assert types == [each.type for each in (arriving.fifo, leaving, *scratch)]
        assert len(re.findall("__restrict", text)) == len(types) == core.__code__.co_argcount - 1
        # The tests of the C++ show that the function turns the one order into the other.
        assert np.array_equal(arriving.fifo.stream(), source[visited(kernel.dma_in, len(source))])
        leaving.stream = lambda: result[visited(kernel.dma_out, len(result))]
    drained = result[visited(names.get("f_out_dims"), len(result), width)]
    assert np.array_equal(names["f_out"].stream(), drained)


@settings(max_examples=60)
@given(jobs())
def test_the_fifos_of_random_jobs_give_the_pattern(job):
    kernel = plan(job, dma=True)
    if not re.search("rounded up|A size above", kernel.to_iron().replace("\n# ", " ")):
        check_program(kernel)


@pytest.mark.parametrize("dma", [False, True])
@pytest.mark.parametrize("job", [EXAMPLES[at] for at in (0, 1, 3, 4, 5, 6, 8, 9)])
def test_the_fifos_of_the_examples_give_the_pattern(job, dma):
    check_program(plan(job, dma=dma))


@pytest.mark.parametrize(
    ("words", "width", "elements"),
    [
        ([(32, 1), (64, 32)], 4, [(32, 1), (64, 32)]),
        ([(32, 1), (64, 32)], 2, [(32, 2), (64, 64), (2, 1)]),
        ([(4, 8), (8, 32), (8, 1)], 1, [(4, 32), (8, 128), (32, 1)]),
        ([(4, 2), (8, 8), (2, 1)], 8, [(4, 1), (8, 4), (1, 1)]),
        ([(2, 1), (1000, 2)], 4, [(2, 1), (2, 1000), (500, 2)]),
        ([(2, 1), (8, 2)], 8, None),
        ([(2, 1), (2, 2), (2, 4), (2, 8)], 2, None),
        ([(2, 1), (521, 2)], 4, None),
    ],
)
def test_dimensions_in_elements(words, width, elements):
    assert dims_in_elements(words, width) == (elements and tuple(elements))


def test_fifos_are_single_where_two_buffers_would_not_fit():
    def depth(rows):
        return run_lines(aiekit.plan_kernel("p c -> c p", p=rows, c=2, dtype="f32"))["f_in"].depth

    assert (depth(1024), depth(2048)) == (2, 1)
    assert "by 1024 bytes" in aiekit.plan_kernel("p c -> c p", p=4096, c=2, dtype="f32").to_iron()


def test_a_name_may_be_a_keyword_of_python():
    assert run_lines(plan(EXAMPLES[0]), "lambda")["lambda_function"][0] == "lambda"
