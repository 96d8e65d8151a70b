"""`diff` on transfers that are split or merged, against a listing of their addresses."""

import random

from aiekit.txn import ops
from txn.samples import MM2S0_QUEUE, VALID, bd, build, transfer, visited

SAME = "same bytes in the same order"


def says_same(a, b):
    return any(SAME in each.message for each in build(a).diff(build(b)))


def word_by_word(offsets, arg=0):
    return [op for at in offsets for op in transfer(arg=arg, offset=4 * at, length=1)]


def test_any_pattern_equals_its_words_and_no_other_order():
    rng = random.Random(17)
    for _ in range(150):
        fields = {name: (rng.randrange(5), rng.randint(1, 9)) for name in ("d0", "d1")}
        size, runs = rng.randint(1, 4), rng.randint(1, 5)
        fields |= {"length": rng.randint(2, 40), "d2": rng.randint(1, 50)}
        fields["iteration"] = (size, rng.randint(1, 99), rng.randrange(size))
        whole = transfer(offset=40, push=runs - 1 << 16, **fields)
        offsets = [10 + at for at in visited(bd(**fields), runs)]
        assert says_same(whole, word_by_word(offsets))
        assert says_same(word_by_word(offsets), whole)
        assert not says_same(whole, word_by_word(offsets, arg=1))
        assert not says_same(whole, word_by_word(offsets[:-1]))
        other = rng.sample(offsets, len(offsets))
        assert says_same(whole, word_by_word(other)) == (other == offsets)


def test_a_chain_is_a_division_and_a_ring_is_not():
    def chain(last):
        first = transfer(0, length=32, last=VALID | 1 << 27 | 1 << 26)[:2]
        second = transfer(1, offset=128, length=32, last=last)[:2]
        return [*first, *second, ops.Write32(MM2S0_QUEUE, 1 << 16)]

    assert says_same(transfer(push=1 << 16), chain(VALID))
    assert not says_same(transfer(push=1 << 16), chain(VALID | 1 << 26))


def test_it_is_said_only_of_transfers_divided_otherwise_and_leaves_a_difference():
    assert not says_same(transfer(0), transfer(1))
    halves = [*transfer(length=32), *transfer(1, offset=128, length=32)]
    [only] = build(transfer()).diff(build(halves), limit=1)
    assert SAME not in only.message


def test_repeats_that_are_merged_into_one_run():
    repeated = transfer(length=64, iteration=(3, 64, 0), push=2 << 16)
    assert says_same(repeated, transfer(length=192))
    assert not says_same(repeated, transfer(length=192, offset=4))
