"""Drawing one configuration of a file."""

from aiekit.containers.reading import Content, describe
from aiekit.containers.reports.parts import configurations
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn import Design, Stream


def draw(content: Content, title: str, name: str | None) -> tuple[str, str | None]:
    """The SVG of the configuration that `name` chooses, and a note if the choice was ours.

    A name is `pdi.N` or a kernel's. Without one, the first that writes anything is drawn.
    """
    parts = configurations(content)
    if isinstance(content, Stream) and name is None:
        return Design(content).to_svg(title), None
    if not parts:
        raise Error(f"{title} is {describe(content)} with no PDI, so it has no routes to draw")
    held = ", ".join(part.name for part in parts if part.name) or "one, which has no name"
    if name is None:
        found = [part for part in parts if part.configuration.word_writes] or parts
    else:
        found = [
            part
            for part in parts
            if name in (part.name, *part.kernels, *(k.partition(":")[0] for k in part.kernels))
        ]
    if not found:
        raise Error(f"{title} holds no configuration named {excerpt(name)}; it holds {held}")
    part = found[0]
    note = f"drew {part.name}; --name chooses among {held}" if len(found) > 1 else None
    return part.design().to_svg(f"{title}: {part.name}" if len(parts) > 1 else title), note
