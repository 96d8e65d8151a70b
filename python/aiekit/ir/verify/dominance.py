"""Which blocks of a region dominate which (Cooper, Harvey and Kennedy's iteration)."""

from functools import reduce

from xdsl.ir import Block


class Dominance:
    """Built from a region's entry block. xDSL's takes quadratic time and room."""

    def __init__(self, entry: Block) -> None:
        order = _postorder(entry)
        self._rank = {block: rank for rank, block in enumerate(order)}
        self._parent = {len(order) - 1: len(order) - 1}
        changed = True
        while changed:
            changed = False
            for rank in reversed(range(len(order) - 1)):
                sources = (self._rank.get(block) for block in order[rank].predecessors())
                parent = reduce(
                    self._common, (s for s in sources if s in self._parent and s is not None)
                )
                changed |= self._parent.get(rank) != parent
                self._parent[rank] = parent

    def _common(self, first: int, second: int) -> int:
        while first != second:
            first, second = self._parent[min(first, second)], max(first, second)
        return first

    def dominates(self, definer: Block, user: Block) -> bool:
        """As in MLIR, every block dominates one that cannot be reached."""
        if user not in self._rank or definer.prev_block is None:
            return True
        rank = self._rank.get(definer)
        return rank is not None and self._common(rank, self._rank[user]) == rank


def _postorder(entry: Block) -> list[Block]:
    order: list[Block] = []
    seen = {entry}
    stack = [(entry, iter(_successors(entry)))]
    while stack:
        block = next((b for b in stack[-1][1] if b not in seen), None)
        if block is None:
            order.append(stack.pop()[0])
        else:
            seen.add(block)
            stack.append((block, iter(_successors(block))))
    return order


def _successors(block: Block) -> tuple[Block, ...]:
    return tuple(block.last_op.successors) if block.last_op else ()
