"""LLVM's ways of spelling a flag, for commands that stand in for LLVM's tools."""

from collections.abc import Iterator
from itertools import islice

import click

from aiekit.passes.pipeline import BOOLEANS


class LlvmCommand(click.Command):
    """Takes `-name` for `--name`, and `--flag=true` or `--flag=false` for a boolean flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {
            name.lstrip("-"): (name, parameter)
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option)
            for name in parameter.opts
        }
        plain: list[str] = []
        rest = iter(args)
        for word in rest:
            key, equals, value = word.lstrip("-").partition("=")
            if word == "--":
                plain += [word, *rest]
            elif not word.startswith("-") or key not in options:
                plain += self.other_word(word, rest, ctx)
            else:
                name, option = options[key]
                if not option.is_flag:
                    plain += [name, *([value] if equals else islice(rest, 1))]
                elif ctx.resilient_parsing:  # a shell's request for completion must not fail
                    plain.append(name)
                elif equals and value.lower() not in BOOLEANS:
                    raise click.UsageError(f"{name} takes true or false, not {value!r}", ctx)
                else:
                    plain += [name] if BOOLEANS[value.lower()] else option.secondary_opts[:1]
        return super().parse_args(ctx, plain)

    def other_word(self, word: str, rest: Iterator[str], ctx: click.Context) -> list[str]:
        """What click should see for a word that is none of the command's options."""
        return ["-" + word if word[:1] == "-" and word[1:2].isalpha() else word]
