"""Random runnable programs, each around one `scf.for` that walks buffers with carried indices.

A carried index is built sound or with one named flaw, so the generator knows which ones must
become pointers without analysing anything. A program prints every vector it loads and, at the
end, a hash of each buffer. All accesses stay in bounds.
"""

import random
from dataclasses import dataclass, field

LENGTH = 1024
# Element type: the integer type that it is filled from and printed as.
SOUND_ELEMENTS = {
    **{t: t for t in ("i8", "i16", "i32", "i64")},
    **{"f8E5M2": "i8", "f16": "i16", "bf16": "i16", "f32": "i32", "f64": "i64"},
}
UNSOUND_ELEMENTS = {t: t for t in ("i12", "i24", "i48", "index")}
# Layout: (subview offset, size and stride, the view's shape, its layout).
SOUND_VIEWS = [
    None,
    None,
    ("[5] [500] [1]", "500", "strided<[1], offset: 5>"),
    ("[%three] [500] [1]", "500", "strided<[1], offset: ?>"),
    ("[%three] [%many] [1]", "?", "strided<[1], offset: ?>"),
]
UNSOUND_VIEWS = [
    ("[0] [500] [2]", "500", "strided<[2]>"),
    ("[1] [500] [%two]", "500", "strided<[?], offset: 1>"),
]
FLAWS = [
    "result used",
    "scalar use",
    "nested use",
    "two buffers",
    "reset",
    "doubled",
    "summed",
    "view in body",
]


@dataclass
class Buffer:
    name: str
    element: str
    bits: str
    type: str
    sound: bool


@dataclass
class Carried:
    type: str
    start: str
    yielded: str
    lines: list = field(default_factory=list)
    becomes_pointer: bool = False
    printed: bool = False


class Program:
    """`text` defines `@<name>()`; `pointers` says for each carried value if it must convert."""

    def __init__(self, seed):
        self.name = f"case{seed}"
        self._rng = rng = random.Random(seed)
        self._count = 0
        self._before, self._after = [], []
        self._buffers = [self._buffer() for _ in range(rng.randint(1, 3))]
        carried = {f"%p{k}": None for k in range(rng.randint(1, 3))}
        for name in list(carried):
            carried[name] = self._walker(name, carried)
        carried["%counter"] = Carried(
            "index", "%one", "%counted", ["%counted = arith.addi %counter, %one : index"]
        )
        carried["%counter"].printed = rng.random() < 0.5
        carried = dict(rng.sample(sorted(carried.items()), len(carried)))
        self.pointers = [value.becomes_pointer for value in carried.values()]
        self.text = self._function(carried)

    def _fresh(self):
        self._count += 1
        return f"%t{self._count}"

    def _constant(self, value, lines):
        name = self._fresh()
        lines.append(f"{name} = arith.constant {value} : index")
        return name

    def _buffer(self):
        rng = self._rng
        flaw = rng.choice([None] * 8 + ["element", "view"])
        elements = UNSOUND_ELEMENTS if flaw == "element" else SOUND_ELEMENTS
        element, bits = rng.choice(sorted(elements.items()))
        name = store = self._fresh()
        type_ = whole = f"memref<{LENGTH}x{element}>"
        to_bits = (
            "arith.index_cast %w : i128 to" if bits == "index" else "arith.trunci %w : i128 to"
        )
        from_bits = "arith.index_cast" if bits == "index" else "arith.extui"
        cast = element != bits
        self._before += [
            f"{store} = memref.alloca() {{alignment = 64}} : {whole}",
            "scf.for %k = %zero to %length step %one {",
            "  %w = arith.index_cast %k : index to i128",
            f"  %x = {to_bits} {bits}",
            *[f"  %y = arith.bitcast %x : {bits} to {element}"] * cast,
            f"  memref.store {'%y' if cast else '%x'}, {store}[%k] : {whole}",
            "}",
        ]
        self._after += [
            "scf.for %k = %zero to %length step %one {",
            f"  %x = memref.load {store}[%k] : {whole}",
            *[f"  %y = arith.bitcast %x : {element} to {bits}"] * cast,
            f"  %w = {from_bits} {'%y' if cast else '%x'} : {bits} to i128",
            "  func.call @mix(%hash, %w) : (memref<i64>, i128) -> ()",
            "}",
        ]
        if view := rng.choice(UNSOUND_VIEWS if flaw == "view" else SOUND_VIEWS):
            name, type_ = self._fresh(), f"memref<{view[1]}x{element}, {view[2]}>"
            self._before.append(f"{name} = memref.subview {store}{view[0]} : {whole} to {type_}")
        return Buffer(name, element, bits, type_, sound=flaw is None)

    def _access(self, buffer, index, base=None):
        """Loads and prints a vector, and sometimes stores a changed one back."""
        rng = self._rng
        lanes = rng.choice([1, 2, 4]) if buffer.sound else 1
        vector, bits = f"vector<{lanes}x{buffer.element}>", f"vector<{lanes}x{buffer.bits}>"
        # Not `nontemporal`: LLVM 22's x86 back end crashes on some such one-lane accesses.
        attributes = rng.choice(["", "", " {tag}", " {alignment = 1}"])
        place = f"{base or buffer.name}[{index}]{attributes} : {buffer.type}, {vector}"
        value = self._fresh()
        lines = [f"{value} = vector.load {place}"]
        if vector != bits:
            lines.append(f"{value}b = vector.bitcast {value} : {vector} to {bits}")
            value += "b"
        lines.append(f"vector.print {value} : {bits}")
        if rng.random() < 0.5:
            lines.append(f"{value}m = arith.muli {value}, {value} : {bits}")
            value += "m"
            if vector != bits:
                lines.append(f"{value}f = vector.bitcast {value} : {bits} to {vector}")
                value += "f"
            lines.append(f"vector.store {value}, {place}")
        return lines

    def _step(self, index, lines, plain):
        rng = self._rng
        home = rng.choice([self._before, self._before, lines, None, None])
        if home is None:
            by = rng.choice(["%i", "%three", "%minus_two", *["%counter"] * plain])
        else:
            by = self._constant(rng.randint(-4, 4), home)
        result = self._fresh()
        step = rng.choice(
            [
                f"arith.addi {index}, {by}",
                f"arith.addi {by}, {index}",
                f"arith.addi {index}, {by} overflow<nsw>",
                *[f"arith.subi {index}, {by}"] * (not plain),
            ]
        )
        lines.append(f"{result} = {step} : index")
        return result

    def _walker(self, name, carried):
        rng = self._rng
        buffer = rng.choice(self._buffers)
        flaw = rng.choice(FLAWS) if rng.random() < 0.35 else None
        start = rng.choice(["%start", self._constant(rng.randint(100, 130), self._before)])
        lines, base = [], None
        if flaw in ("view in body", "two buffers"):
            base = self._fresh()
            home = lines if flaw == "view in body" else self._before
            home.append(f"{base} = memref.cast {buffer.name} : {buffer.type} to {buffer.type}")
        # A plain walker is accessed as it arrives and only added to, as upstream's pass needs.
        plain = rng.random() < 0.6
        chain = [name]
        for _ in range(rng.randint(0, 3)):
            chain.append(self._step(rng.choice(chain), lines, plain))
        for index in [name if plain else chain[-1], *rng.choices(chain, k=rng.randint(0, 1))]:
            lines += self._access(buffer, index, base)

        walker = Carried("index", start, rng.choice([*chain, chain[-1]]), lines)
        walker.becomes_pointer = buffer.sound and flaw is None
        index, total = rng.choice(chain), self._fresh()
        match flaw:
            case "result used":
                walker.printed = True
            case "scalar use":
                lines.append(f"vector.print {index} : index")
            case "nested use":
                lines += ["scf.if %true {", *self._access(buffer, index), "}"]
            case "two buffers":
                lines += self._access(buffer, index)
            case "reset":
                walker.yielded = "%start"
            case "doubled":
                lines.append(f"{total} = arith.addi {index}, {rng.choice(chain)} : index")
                lines += self._access(buffer, total)
            case "summed":
                partner = f"{name}partner"
                carried[partner] = Carried(
                    "index", "%start", partner, self._access(buffer, partner)
                )
                lines.append(f"{total} = arith.addi {name}, {partner} : index")
                lines += self._access(buffer, name) + self._access(buffer, total)
        return walker

    def _function(self, carried):
        rng = self._rng
        pending = [list(value.lines) for value in carried.values()]
        body = []
        while pending := [lines for lines in pending if lines]:
            lines = rng.choice(pending)
            # A nested region stays in one piece.
            count = lines.index("}") + 1 if lines[0].endswith("{") else 1
            body += lines[:count]
            del lines[:count]
        types = ", ".join(value.type for value in carried.values())
        starts = ", ".join(f"{name} = {value.start}" for name, value in carried.items())
        trips = self._constant(rng.choice([0, 1, 3, 4, 4]), self._before)
        loop = [
            f"%r:{len(carried)} = scf.for {rng.choice(['', 'unsigned '])}%i = %zero to {trips}"
            f" step %one iter_args({starts}) -> ({types}) {{",
            *body,
            f"scf.yield {', '.join(value.yielded for value in carried.values())} : {types}",
            "}",
            *(
                f"vector.print %r#{k} : index"
                for k, value in enumerate(carried.values())
                if value.printed
            ),
        ]
        if around := rng.choice(["", "scf.if %true {", "scf.for %j = %zero to %two step %one {"]):
            loop = [around, *loop, "}"]
        dynamic = {"two": 2, "three": 3, "minus_two": -2, "start": 120, "many": 500}
        lines = [
            "%true = arith.constant true",
            "%zero = arith.constant 0 : index",
            "%one = arith.constant 1 : index",
            f"%length = arith.constant {LENGTH} : index",
            *(
                line
                for name, value in dynamic.items()
                for line in (
                    f"%{name}_known = arith.constant {value} : index",
                    f"%{name} = func.call @hide(%{name}_known) : (index) -> index",
                )
            ),
            "%seed = arith.constant 1 : i64",
            "%hash = memref.alloca() : memref<i64>",
            "memref.store %seed, %hash[] : memref<i64>",
            *self._before,
            *loop,
            *self._after,
            "%digest = memref.load %hash[] : memref<i64>",
            "vector.print %digest : i64",
            "return",
        ]
        return f"func.func @{self.name}() {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


SUPPORT = """
func.func @hide(%x: index) -> index {
  return %x : index
}
func.func @mix(%hash: memref<i64>, %wide: i128) {
  %prime = arith.constant 1000003 : i64
  %x = arith.trunci %wide : i128 to i64
  %old = memref.load %hash[] : memref<i64>
  %scaled = arith.muli %old, %prime : i64
  %new = arith.addi %scaled, %x : i64
  memref.store %new, %hash[] : memref<i64>
  return
}
"""


def link(programs):
    """One module whose `@main` runs the programs in turn."""
    calls = "".join(f"  call @{program.name}() : () -> ()\n" for program in programs)
    functions = "".join(program.text for program in programs)
    return f"{SUPPORT}{functions}func.func @main() {{\n{calls}  return\n}}\n"
