"""Real CIRCT, from the `pycde` wheel, in a process of its own because it can abort.

Run as a script, this answers one JSON request a line. `Circt` is the client.
"""

import json
import subprocess
import sys


class Refused(Exception):
    """CIRCT reported an error, or died."""


class Circt:
    def __init__(self):
        self._server = None

    def __call__(self, text, pipeline="", *, generic=False, locations=False):
        """`text` as CIRCT prints it after the module-level `pipeline`."""
        if self._server is None:
            self._server = subprocess.Popen(
                [sys.executable, __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
        print(json.dumps([text, pipeline, generic, locations]), file=self._server.stdin, flush=True)
        line = self._server.stdout.readline()
        if not line:
            self.close()
            raise Refused("aborted")
        answer = json.loads(line)
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["text"]

    def run_on_functions(self, text, name, **options):
        return self(text, f"handshake.func({name})", **options)

    def close(self):
        if self._server is not None:
            self._server.communicate()
            self._server = None


def _serve():
    from pycde import circt
    from pycde.circt import ir, passmanager

    def run(pipeline, module):
        passmanager.PassManager.parse(f"builtin.module({pipeline})").run(module.operation)

    with ir.Context() as context:
        circt.register_dialects(context)
        # Running this pass is the only way to make the wheel load the memref dialect.
        run("flatten-memref", ir.Module.parse(""))
        for line in sys.stdin:
            text, pipeline, generic, locations = json.loads(line)
            try:
                module = ir.Module.parse(text)
                run(pipeline, module)
                printed = module.operation.get_asm(
                    print_generic_op_form=generic,
                    enable_debug_info=locations,
                    use_local_scope=locations,
                )
                answer = {"text": printed}
            except ir.MLIRError as error:
                answer = {"error": str(error)}
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
