"""`compile` of n devices, each loaded by a sequence of its own, whose every order is checked.

    python benches/dispatch.py

Growth is the ratio at ten times the size, so 10 is linear: of CPU time, the best of three, and of
the peak of Python's allocations.
"""

import tracemalloc

from aiekit import driver
from measure import race

SIZES = (200, 2000)


def design(count):
    devices = "".join(
        f"aie.device(npu2) @d{n} {{\n%t = aie.tile(0, 2)\n"
        "aie.switchbox(%t) { aie.connect<South : 0, DMA : 0> }\n}\n"
        for n in range(count)
    )
    sequences = "".join(
        f"aie.runtime_sequence @s{n}() {{ aiex.npu.load_pdi {{device_ref = @d{n}}} }}\n"
        for n in range(count)
    )
    return f"{devices}aie.device(npu2) @main {{\n{sequences}}}\n"


def peak_megabytes(work):
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def main():
    works = [lambda text=text: driver.compile(text) for text in map(design, SIZES)]
    for unit, (small, large) in (("s", race(3, *works)), ("MB", map(peak_megabytes, works))):
        print(f"{small:8.2f} {unit:2} -> {large:8.2f} {unit:2} grows {large / small:.1f}x")


if __name__ == "__main__":
    main()
