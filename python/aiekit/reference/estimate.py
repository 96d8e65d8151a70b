"""mlir-aie's estimate of the instructions that LLVM spends on a gather."""

from aiekit.reference.lanes import first_labels
from aiekit.shuffle.gathers import Gather


def estimate_llvm_cost(gather: Gather) -> int:
    """mlir-aie's estimate of the instructions that LLVM spends on a gather."""
    lanes, per_register = gather.lanes, 512 // gather.elem_bits
    origins = {
        first + lane: (source, lane)
        for source, (first, size) in enumerate(
            zip(first_labels(gather), gather.sources, strict=False)
        )
        if size != "scalar"
        for lane in range(size)
    }

    def run_start(begin: int, end: int) -> int | None:
        """The source lane that `begin` implies, if the stretch is consecutive lanes of a source."""
        wanted = [(i, origins.get(lanes[i])) for i in range(begin, end) if lanes[i] >= 0]
        starts = {origin and (origin[0], origin[1] - (i - begin)) for i, origin in wanted}
        start = starts.pop() if len(starts) == 1 else None
        return start[1] if start and start[1] >= 0 else None

    def register_cost(begin: int) -> int:
        own = lanes[begin : begin + per_register]
        end = begin + len(own)
        if any(lanes[other : other + len(own)] == own for other in range(0, begin, per_register)):
            return 0
        wanted = [i for i in range(begin, end) if lanes[i] >= 0]
        distinct = len({lanes[i] for i in wanted})
        if distinct < 2:
            return distinct
        half = min(per_register // 2, len(lanes))
        pieces = {i // half for i in wanted}
        starts = {piece: run_start(piece * half, min(piece * half + half, end)) for piece in pieces}
        aligned = {
            piece: at // half for piece, at in starts.items() if at is not None and at % half == 0
        }
        if len(aligned) == len(pieces):
            return sum((piece + at) % 2 for piece, at in aligned.items()) * (
                len(lanes) >= per_register
            )
        if run_start(begin, end) is not None:
            return 1
        in_place = [origins[lanes[i]][0] for i in wanted if origins.get(lanes[i], (0, -1))[1] == i]
        misplaced, sources = len(wanted) - len(in_place), len(set(in_place))
        if misplaced == 0 and sources <= 2:
            return 1
        one_by_one = len(wanted) + distinct
        return min(one_by_one, 2 * misplaced) if sources <= 1 else one_by_one

    return sum(map(register_cost, range(0, len(lanes), per_register)))
