"""Compiling generated C++ with g++ against a host model of Peano, and running it."""

import shutil
import subprocess
from pathlib import Path

ARCHES = {"aie2": 20, "aie2p": 21}
SANITIZE = ["-fsanitize=address,alignment", "-fno-sanitize-recover", "--param=asan-stack=0"]
HARNESS = """
#include <stdio.h>
#include <stdlib.h>
// Memory of exactly this size, filled from standard input.
struct Buffer {
  void *data;
  size_t size;
  Buffer(size_t size) : size(size) {
    if (posix_memalign(&data, 64, size) || fread(data, size, 1, stdin) != 1) abort();
  }
  ~Buffer() { free(data); }
  void write() { fwrite(data, size, 1, stdout); }
};
struct Pointer {
  void *data;
  template <class T> operator T *() { return (T *)data; }
};
struct Scalar {
  void *data;
  template <class T> operator T() { return model::load<T>(data); }
};
"""


class Compiler:
    def __init__(self, folder, missing):
        if not shutil.which("g++"):
            missing("g++ is not installed")
        self.program = folder / "kernels"

    def __call__(self, text, target, *flags):
        model = Path(__file__).parent / "shuffle/peano_model.h"
        options = ["-std=c++20", "-Wall", "-Werror", "-Wno-psabi", "-Wno-unused", *flags]
        options += [f"-D__AIEARCH__={ARCHES[target]}", "-include", model, "-o", self.program]
        return subprocess.run(
            ["g++", *options, "-xc++", "-"], input=text, capture_output=True, text=True, check=False
        )

    def run(self, sources, calls, given, target, *flags):
        """Each of `calls` is a block that reads `Buffer`s from `given`. Returns what they write."""
        blocks = [f"void run{number}() {{ {call} }}" for number, call in enumerate(calls)]
        main = f"int main() {{ {' '.join(f'run{n}();' for n in range(len(calls)))} }}"
        built = self("\n".join([HARNESS, *sources, *blocks, main]), target, *SANITIZE, *flags)
        assert built.returncode == 0, built.stderr[:3000]
        done = subprocess.run(
            [self.program],
            input=given,
            capture_output=True,
            env={"ASAN_OPTIONS": "detect_leaks=0"},
            check=False,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout
