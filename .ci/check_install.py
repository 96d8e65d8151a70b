"""Installs aiekit into a fresh environment and uses it there, away from the checkout.

python .ci/check_install.py WHEEL | SDIST | git+URL
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

MAX_WHEEL_BYTES = 5_000_000
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

DESIGN = """
aie.device(npu2) @route {
  %tile = aie.tile(0, 2)
  %lock = aie.lock(%tile, 0) {init = 1 : i32}
}
aie.device(npu2) @main {
  aie.runtime_sequence @run() {
    aiex.npu.load_pdi {device_ref = @route}
  }
}
"""


def check_wheel(wheel: Path) -> None:
    size = wheel.stat().st_size
    print(f"{wheel.name}: {size:,} bytes")
    assert "-cp311-abi3-" in wheel.name, "one wheel must serve every Python from 3.11"
    assert size < MAX_WHEEL_BYTES, f"the limit is {MAX_WHEEL_BYTES:,} bytes"


def check_commands(scripts: Path, folder: Path) -> None:
    def aiekit(*arguments: str, status: int = 0) -> str:
        print("aiekit", *arguments, flush=True)
        done = subprocess.run(
            [scripts / "aiekit", *arguments], cwd=folder, stdout=subprocess.PIPE, encoding="utf-8"
        )
        assert done.returncode == status, done
        return done.stdout

    # The three jobs, as the README has them.
    assert "optimal" in aiekit("kernel", "r c -> c r", "r=64", "c=64", "--dtype=bf16", "--dma")
    aiekit("compile", "examples/data/transpose.mlir", "-o", "insts.bin", "--xclbin=final.xclbin")
    assert json.loads(aiekit("inspect", "final.xclbin", "--json"))["kind"] == "xclbin"
    evidence = ["examples/data/short.txn", "--design=final.xclbin", "--log=examples/data/dmesg.log"]
    assert "falls short by 96 bytes" in aiekit("txn", "explain", *evidence)

    answer = aiekit("plan", "r c -> c r", "r=4", "c=4", "--dtype=i32", "--emit=json")
    assert json.loads(answer)["plans"][0]["nodes"][-1]["mode"] == "t32_4x4", answer

    (folder / "design.mlir").write_text(DESIGN)
    assert "loads PDI" in aiekit("compile", "design.mlir", "-o", "insts.bin")
    assert aiekit("txn", "lint", "insts.bin") == "no findings\n"


def check_examples(scripts: Path, folder: Path) -> None:
    for example in sorted(folder.glob("examples/*.py")):
        print("python", example.name, flush=True)
        command = [scripts / "python", example, "out"]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)


def main(package: str) -> None:
    if package.endswith(".whl"):
        check_wheel(Path(package))
    for name in ("PYTHONPATH", "AIEKIT_CORPUS"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        scripts = Path(folder, "Scripts" if os.name == "nt" else "bin")
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", package]
        subprocess.run([scripts / "python", *install], check=True)
        shutil.copytree(EXAMPLES, Path(folder, "examples"))
        check_commands(scripts, Path(folder))
        check_examples(scripts, Path(folder))
    print(f"{package} works")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
