"""The manual's pages, and how their examples are run."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from click.testing import CliRunner
from markdown_it import MarkdownIt

from aiekit.cli import main

ROOT = Path(__file__).parents[1]
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run(command):
    """Runs a line that starts with `aiekit` in this process."""
    program, *arguments = shlex.split(command, comments=True)
    assert program == "aiekit", (
        f"only aiekit, cat and examples run; use a `sh` block for: {command}"
    )
    return CliRunner().invoke(main, arguments, prog_name=program, catch_exceptions=False)


def run_python(*arguments, **options):
    """What a program prints, in a new process. It must succeed, and without a warning."""
    command = [sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


class Page:
    def __init__(self, path):
        self.path = ROOT / path
        self.text = self.path.read_text(encoding="utf-8")
        self._tokens = MarkdownIt("commonmark").enable("table").parse(self.text)
        self._fences = [token for token in self._tokens if token.type == "fence"]

    def blocks(self, language):
        return [fence.content for fence in self._fences if fence.info == language]

    def links(self):
        spans = (span for token in self._tokens for span in token.children or ())
        targets = (span.attrGet("href") or span.attrGet("src") for span in spans)
        return [unquote(target) for target in targets if target]

    def anchors(self):
        """The names that GitHub gives to the headings."""
        return {
            re.sub(r"[^\w -]", "", self._tokens[at + 1].content.lower()).replace(" ", "-")
            for at, token in enumerate(self._tokens)
            if token.type == "heading_open"
        }

    def run_examples(self):
        """Runs the `console` and `pycon` blocks in order, in the current folder.

        `cat` makes a file with the text shown, or checks it if an example wrote that file.
        In output, `...` stands for anything.
        """
        names, typed = {}, set()
        for fence in self._fences:
            if fence.info == "pycon":
                names = self._run_python(fence, names)
            elif fence.info == "console":
                assert fence.content.startswith("$ "), f"no command in:\n{fence.content}"
                for command, shown in COMMAND.findall(fence.content):
                    _run_command(command, shown, typed)

    def _run_python(self, fence, names):
        parser, name = doctest.DocTestParser(), self.path.name
        examples = parser.get_doctest(fence.content, names, name, name, fence.map[0] + 1)
        runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
        results = runner.run(examples, out=report.append, clear_globs=False)
        assert results.attempted, f"no example in:\n{fence.content}"
        assert not results.failed, "".join(report)
        return examples.globs


def _run_command(command, shown, typed):
    if command.startswith("python examples/"):
        output = run_python(*shlex.split(command)[1:])
    elif not command.startswith("cat "):
        output = run(command).output
    elif (file := Path(command.removeprefix("cat "))).exists() and file not in typed:
        output = file.read_text(encoding="utf-8")
    else:
        file.write_text(shown, encoding="utf-8")
        typed.add(file)
        return
    pattern = ".*".join(map(re.escape, shown.rstrip("\n").split("...")))
    assert re.fullmatch(pattern, output.rstrip("\n"), re.DOTALL), f"$ {command}\nprints:\n{output}"
