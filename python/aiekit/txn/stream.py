"""The public `Stream`: the one place that ties the value to its files and its reports."""

from io import StringIO

from aiekit.errors import Error
from aiekit.files import StrPath
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.settings import DesignSource
from aiekit.txn.files import containers
from aiekit.txn.files.containers import Source
from aiekit.txn.files.packets import ControlPackets
from aiekit.txn.files.saving import Target, save
from aiekit.txn.reports.differences import Difference, differences
from aiekit.txn.reports.driver_logs import driver_report
from aiekit.txn.reports.explanations import explanation
from aiekit.txn.reports.findings import ArgBytes, Finding, findings
from aiekit.txn.transfers import Flow, Transfer, transfers


class Stream(DecodedStream):
    """A well-formed TXN stream, byte for byte as it was read or built. It never changes.

    `Stream(data)` decodes the bytes of a bare stream; `load` reads files in any container.
    `bytes(stream)` copies; `words` and the buffer protocol (`bo.write(stream, 0)`) do not.
    """

    _unfolded = False
    """Whether its maker knew that it has no fold. From 2 GiB on, its offsets cannot tell."""

    def transfers(self, *, flow: Flow | None = None) -> list[Transfer]:
        """What moves between the host and the array, in the order of the pushes.

        Without `flow`, an offset of 2 GiB or more from the sixth argument on is taken as folded,
        unless the stream was built for an ELF or read from a full one.
        """
        return list(transfers(self, flow_of(self, flow)))

    def with_packets(
        self, packets: ControlPackets | Source, *, patch_info: Source | None = None
    ) -> "Stream":
        """The same bytes, whose transfers, lint and explanations follow these control packets.

        `patch_info` is aiebu's or DynamicDispatch's JSON, which gives the packets' BDs their
        arguments. `load` finds both by itself in an ELF, or as `NAME_ctrl.bin` beside `NAME.bin`.
        """
        stream = Stream(containers.with_packets(self, packets, patch_info))
        return made_for(flow_of(self, None), stream)

    def lint(
        self,
        *,
        flow: Flow | None = None,
        arg_bytes: ArgBytes = (),
        arg_count: int | None = None,
        design: DesignSource = None,
    ) -> list[Finding]:
        """The mistakes that the stream shows, alone or on its design, gravest first.

        `flow` says how the host runs it. `arg_bytes` gives the sizes of the host's buffers, in
        order or by index, and `arg_count` their number. A rule that needs one of these is applied
        only if it is given, or if the stream's ELF tells.

        `design` is what configures the array: an xclbin, a PDI or a full ELF (a path, bytes or a
        container), a `Design`, or a dict of those by the id that loads them.
        """
        return findings(self, flow, arg_bytes, arg_count, design)

    def diff(self, other: "Stream", *, limit: int | None = None) -> list[Difference]:
        """How the effect of `other` differs from this stream's; nothing if it is the same."""
        if not isinstance(other, Stream):
            raise Error(f"a stream is compared with a Stream, not with {type(other).__name__}")
        return differences(self, other, limit)

    def explain(
        self,
        op: int | None = None,
        *,
        log: str | bytes | None = None,
        flow: Flow | None = None,
        arg_bytes: ArgBytes = (),
        locations: StrPath | None = None,
        design: DesignSource = None,
        svg: StrPath | None = None,
    ) -> str:
        """Why a run may have stopped at the op that the driver's log names.

        `op` is None, or 0xffffffff, if the firmware recorded none. `log` is the text of the
        driver's report, which names the op itself. `locations` is the path of the location map.
        With a `design`, as for `lint`, it shows the chain from the wait to what is missing, and
        draws that in the file `svg`.
        """
        stop = driver_report(op, log, len(self.ops))
        return explanation(self, stop, flow, arg_bytes, locations, design, svg)

    def to_text(self) -> str:
        """The lossless text that `assemble` reads."""
        text = StringIO()
        self._write_text(text.write)
        return text.getvalue()

    def save(self, path: Target, *, hex: bool = False) -> None:
        """Write the bare stream, or hex text. The file changes only once it is complete."""
        save(self.words, path, hex=hex)


def made_for(flow: Flow | None, stream: Stream) -> Stream:
    """Leave with a new stream what its flow says of its offsets."""
    stream._unfolded = flow not in (None, "xclbin")
    return stream


def flow_of(stream: Stream, given: Flow | None) -> Flow | None:
    """The flow to read a stream's offsets by; None where bit 31 has to tell."""
    return "elf" if given is None and stream._unfolded else given


def load(source: Source, *, name: str | None = None, device: str | None = None) -> Stream:
    """Read a stream from a path, an open binary file or bytes, in any container.

    `name` chooses among the streams of an ELF, by section or by runtime sequence. `device`, such
    as `"npu2"`, overrides a header that lies; the bytes stay as they are.
    """
    file = containers.read(source, device=device)
    # aiebu puts a folded stream into an instruction ELF as it is.
    return made_for("elf" if file.flow == "elf" else None, Stream(file.stream(name)))


def assemble(text: str | bytes) -> Stream | ControlPackets:
    """The stream or the packets that `to_text` describes."""
    content = containers.assemble(text)
    return Stream(content) if isinstance(content, DecodedStream) else content
