"""The names that a generated function cannot have.

Peano's driver includes its intrinsics in every file, all in the global namespace, and a kernel is
usually built and linked beside the C library.
"""

import re

from aiekit.errors import ShuffleError
from aiekit.quoting import excerpt

_CPP = r"""
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long main mutable namespace new noexcept not not_eq nullptr operator
    or or_eq private protected public register reinterpret_cast requires restrict return short
    signed sizeof static static_assert static_cast std struct switch template this thread_local
    throw true try typedef typeid typename typeof union unsigned using virtual void volatile while
    xor xor_eq _[A-Z_].* .*__.*
"""
_PEANO = r"""
    ((ext(ract)?|set|undef|(broadcast\w*_|ups_|srs_)?to)_)?v\d+c?(u?int|b?float|acc|bfp|[uw]\d)\w*
    v\d+c c?(u?int|b?float|acc)\d+ accfloat mask64 T\d+_\d+x\d+\w* (DE)?INTLV_\w+ AIE_\w+ INTRINSIC
    OP_TERM_\w+ chess_\w+ clobbers(_not)? property aie adf cmp_s\w+ rnd_\w+ [cs]r[A-Z]\w+
    (srs|ups|pack|unpack|vadd)Sign[01] ups_(shrt|long|[nd]ohi) shuffle shuffle_[su]\d+ shift
    shift_bytes shiftx shift[lr]_elem sel concat insert (un)?pack
    (extract|ext|upd)_(elem|data|exponent|[uw]\d+|uint32) (set|upd)_[uw]\d+ broadcast_elem\w*
    broadcast_([su]\d+|v2\w+|b?float\d*|(zero|one)_\w+) as_(u?int\d+|float) bfloat16_to_int add sub
    neg addsub negadd negsub (add|sub|neg|negadd|negsub)_conf abs_gtz neg_gtz sub_(lt|ge)
    b(and|or|xor|neg|neg_ltz) eq ne lt le gt ge eqz ltz gtz max min max_lt min_ge maxdiff(_lt)?
    (neg|add|sub)?(mul|mac|msc)_(\d+x\d+_\d+x|elem_\d|conv_\d)\w* clr\d+[cf]? u?[ls]?(srs|ups) inv
    invsqrt fix2float float2fix clb population_count add_[23]d_(ptr|byte) byte_incr fifo_(ld|st)_\w+
    sparse_(fill|pop|peek|reset)\w* load_lut_\w+ load_4x\w+ (read|write)_tm acquire_(greater_)?equal
    release done event([01]|_warning|_error) (get|put)_(ss|ms|scd|mcd)\w* get_(coreid|cycles|idx)
    (get|set|clr)_(rnd|sat|satmode|symsat)
"""
# ISO C 2011, less its headers for threads, wide text, locales and complex numbers.
_C_LIBRARY = r"""
    (size|ssize|ptrdiff|wchar|wint|max_align|nullptr|l{0,2}div|fpos|float|double|clock|time)_t
    (u?int(_least|_fast)?(\d+|ptr|max)|char\d+)_t
    U?INT(_LEAST|_FAST)?(\d+|PTR|MAX)_(MIN|MAX|C|WIDTH)
    ([SU]?CHAR|U?SHRT|U?INT|U?L?LONG|SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC)_(MIN|MAX|BIT|WIDTH)
    (FLT|L?DBL|FP|MATH)_[A-Z_\d]+ DECIMAL_DIG MB_(LEN|CUR)_MAX NULL offsetof assert errno
    va_(list|start|arg|copy|end) E(DOM|RANGE|ILSEQ)
    is(alnum|alpha|blank|cntrl|x?digit|graph|lower|print|punct|space|upper) to(lower|upper)
    mem(chr|cmp|cpy|move|set) str(n?(cat|cmp|cpy)|r?chr|coll|c?spn|error|len|pbrk|str|tok|xfrm)
    ato(f|i|ll?) strto(f|l?d|u?ll?) s?rand (m|c|re|aligned_)alloc free abort (quick_)?exit
    at(_quick_)?exit getenv system bsearch qsort l{0,2}(abs|div) mb(len|towc|stowcs) wc(tomb|stombs)
    EXIT_(SUCCESS|FAILURE) RAND_MAX FILE EOF BUFSIZ (FOPEN|FILENAME|TMP)_MAX L_tmpnam
    SEEK_(SET|CUR|END) std(in|out|err) remove rename tmp(file|nam)
    f(close|flush|open|reopen|read|write|[gs]etpos|seek|tell|eof|error) setv?buf
    v?(f|s|sn)?(print|scan)f f?(get|put)[cs] (get|put)char ungetc rewind clearerr perror
    (a?(cos|sin|tan)h?|atan2|exp(2|m1)?|frexp|ldexp|log(10|1p|2|b)?|ilogb|modf|scalbl?n|cbrt|fabs)[fl]?
    (hypot|pow|sqrt|erfc?|[lt]gamma|ceil|floor|nearbyint|l{0,2}(rint|round)|trunc|fmod|remainder)[fl]?
    (remquo|copysign|nan|next(after|toward)|fdim|fmax|fmin|fma)[fl]? HUGE_VAL[FL]? INFINITY NAN
    fpclassify signbit math_errhandling is(finite|inf|nan|normal|unordered|lessgreater)
    is(greater|less)(equal)? clock (diff|mk|asc|c|gm|local|strf)?time timespec(_get)? CLOCKS_PER_SEC
    TIME_UTC signal raise (set|long)jmp
"""
_OWNERS = {"C++": _CPP, "Peano's headers": _PEANO, "the C library": _C_LIBRARY}


def check_function_name(name: str) -> str:
    check_identifier(name)
    for owner, patterns in _OWNERS.items():
        if re.fullmatch("|".join(patterns.split()), name):
            raise ShuffleError(f"the name {name!r} is taken by {owner}: choose another")
    return name


def check_identifier(name: str) -> str:
    """Only such a name is written into code or a picture, so none can be more than a name."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ShuffleError(
            f"the name {excerpt(name)} is not a C identifier: use ASCII letters, digits and _, "
            "and start with no digit"
        )
    return name
