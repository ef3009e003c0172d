"""The operations that memory_model.py compares, each in a function of its own."""
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

FLAT, GLOBAL, LDS, CONSTANT, PRIVATE = 0, 1, 3, 4, 5
SCOPES = ["singlethread", "wavefront", "workgroup", "agent", "",
          "singlethread-one-as", "wavefront-one-as", "workgroup-one-as", "agent-one-as", "one-as"]
ORDERS = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]
VOLATILE_POLICY = -2**31

METADATA = "!0 = !{}\n!1 = !{i32 1}\n!2 = !{i32 5, i32 6}\n"
NOT_FINE_GRAINED = ", !amdgpu.no.fine.grained.memory !0"
NOT_REMOTE = ", !amdgpu.no.remote.memory !0"
ANY_DENORMALS = ", !amdgpu.ignore.denormal.mode !0"
NONTEMPORAL = ", !nontemporal !1"
NOT_PRIVATE = ", !noalias.addrspace !2"

# The operation stands between two s_sleep with these operands.
START_MARK, END_MARK = 1, 2

# These groups ask whether one instruction may do the work.
INTEGER_RMW, FLOAT_RMW = "integer rmw", "float rmw"
# These are kernels, where a uniform address tempts a scalar load.
KERNEL_LOAD, KERNEL_RELEASE = "kernel load", "kernel release"


class Case(NamedTuple):
    """`text` takes the pointer %p in `space` and the value %x of type `kind`, and any result is %old."""
    group: str
    text: str
    kind: str = "i32"
    space: int = GLOBAL
    is_used: bool = False
    attributes: str = ""

    def __str__(self) -> str:
        return " ".join([*self.text.replace("\n", ";").split(), *["(result used)"] * self.is_used, self.attributes])


def pointer(space: int) -> str:
    return f"ptr addrspace({space}) %p"


def orderings() -> Iterator[Case]:
    for scope in SCOPES:
        sync = f'syncscope("{scope}")'
        for order in ORDERS[1:]:
            yield Case("fence", f"fence {sync} {order}")
        for space in FLAT, GLOBAL, LDS, PRIVATE:
            p = pointer(space)
            for order in "unordered", "monotonic", "acquire", "seq_cst":
                yield Case("load", f"%old = load atomic i32, {p} {sync} {order}, align 4", "i32", space, True)
            for order in "unordered", "monotonic", "release", "seq_cst":
                yield Case("store", f"store atomic i32 %x, {p} {sync} {order}, align 4", "i32", space)
        for space in FLAT, GLOBAL, LDS:
            p = pointer(space)
            for order, is_used in product(ORDERS, (True, False)):
                yield Case("rmw", f"%old = atomicrmw add {p}, i32 %x {sync} {order}", "i32", space, is_used)
            for success, failure in [*product(ORDERS, ["monotonic"]), ("monotonic", "acquire"), ("release", "acquire"),
                                     ("monotonic", "seq_cst")]:
                text = (f"%pair = cmpxchg {p}, i32 %x, i32 7 {sync} {success} {failure}\n"
                        "%old = extractvalue {i32, i1} %pair, 0")
                yield Case("cmpxchg", text, "i32", space, failure != "acquire")


def unusual_atomics() -> Iterator[Case]:
    """Other sizes, operations that need a loop or change nothing, unused loads, and hints."""
    for scope, space in product(("workgroup", "agent", ""), (FLAT, GLOBAL, LDS)):
        sync, p = f'syncscope("{scope}")', pointer(space)
        for kind, size in ("i8", 1), ("i16", 2), ("i64", 8):
            yield Case("load", f"%old = load atomic {kind}, {p} {sync} seq_cst, align {size}", kind, space, True)
            yield Case("store", f"store atomic {kind} %x, {p} {sync} seq_cst, align {size}", kind, space)
            yield Case("rmw", f"%old = atomicrmw add {p}, {kind} %x {sync} seq_cst{NOT_PRIVATE}", kind, space, True)
        yield Case("rmw", f"%old = atomicrmw nand {p}, i32 %x {sync} seq_cst", "i32", space)
        yield Case("rmw", f"%old = atomicrmw add {p}, i32 0 {sync} seq_cst", "i32", space, True)
        yield Case("load", f"%old = load atomic i32, {p} {sync} acquire, align 4", "i32", space)
        for order in "unordered", "monotonic":
            for group, word, hint in ("volatile atomic", "volatile ", ""), ("nontemporal atomic", "", NONTEMPORAL):
                rest = f"{p} {sync} {order}, align 4{hint}"
                yield Case(group, f"%old = load atomic {word}i32, {rest}", "i32", space, True)
                yield Case(group, f"store atomic {word}i32 %x, {rest}", "i32", space)


def hinted_accesses() -> Iterator[Case]:
    hints = [("volatile", "volatile ", ""), ("nontemporal", "", NONTEMPORAL), ("volatile", "volatile ", NONTEMPORAL)]
    spaces = FLAT, GLOBAL, LDS, CONSTANT, PRIVATE
    for space, kind, (group, word, hint) in product(spaces, ("i16", "i32", "<4 x i32>"), hints):
        yield Case(group, f"%old = load {word}{kind}, {pointer(space)}{hint}", kind, space, True)
        if space != CONSTANT:
            yield Case(group, f"store {word}{kind} %x, {pointer(space)}{hint}", kind, space)
    for policy in 1, 2, 3, VOLATILE_POLICY:
        group = "volatile buffer" if policy == VOLATILE_POLICY else "buffer"
        where = f"ptr addrspace(8) %buffer, i32 %x, i32 0, i32 {policy}"
        yield Case(group, f"%old = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32({where})", is_used=True)
        yield Case(group, f"call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %x, {where})")


def atomics_that_some_memory_lacks() -> Iterator[Case]:
    integers = ["xchg", "sub", "and", "or", "xor", "max", "umin", "uinc_wrap", "udec_wrap"]
    floats = [("fadd", "float"), ("fadd", "double"), ("fadd", "<2 x half>"), ("fadd", "<2 x bfloat>"),
              ("fmax", "float"), ("fmin", "double")]
    hints = ["", NOT_FINE_GRAINED, NOT_REMOTE]
    for scope, space in product(("agent", ""), (FLAT, GLOBAL)):
        order, p = f'syncscope("{scope}") monotonic', pointer(space)
        for operation, hint in product(integers, hints):
            yield Case(INTEGER_RMW, f"%old = atomicrmw {operation} {p}, i32 %x {order}{hint}", "i32", space)
        yield Case(INTEGER_RMW, f"%old = atomicrmw xchg {p}, i64 %x {order}", "i64", space)
        yield Case(INTEGER_RMW, f"%pair = cmpxchg {p}, i64 %x, i64 7 {order} monotonic", "i64", space)
        for (operation, kind), hint in product(floats, [*hints, NOT_FINE_GRAINED + ANY_DENORMALS]):
            text = f"%old = atomicrmw {operation} {p}, {kind} %x {order}{hint}{NOT_PRIVATE}"
            yield Case(FLOAT_RMW, text, kind, space, True)
            yield Case(FLOAT_RMW, text, kind, space)
            if kind == "float":
                yield Case(FLOAT_RMW, text, kind, space, attributes='"denormal-fp-math-f32"="preserve-sign"')
    for kind in "float", "double", "<2 x half>":
        yield Case(FLOAT_RMW, f"%old = atomicrmw fadd {pointer(LDS)}, {kind} %x monotonic", kind, LDS, True)


def kernels() -> Iterator[Case]:
    flag, p = "ptr addrspace(1) %out", pointer(GLOBAL)
    for acquire in ('fence syncscope("agent") acquire', 'fence syncscope("workgroup") acquire', "fence acquire",
                    f"%flag = load atomic i32, {flag} acquire, align 4",
                    f"%flag = atomicrmw add {flag}, i32 1 acquire",
                    '%flag = load atomic i32, ptr addrspace(3) %lds syncscope("workgroup") acquire, align 4',
                    f"%flag = load atomic i32, {flag} monotonic, align 4\nfence acquire"):
        yield Case(KERNEL_LOAD, f"{acquire}\n%old = load i32, {p}", is_used=True)
    yield Case(KERNEL_LOAD, f"%old = load volatile i32, {p}", is_used=True)
    yield Case(KERNEL_LOAD, f"%old = load atomic i32, {p} monotonic, align 4", is_used=True)
    loads = f"""%id = call i32 @llvm.amdgcn.workitem.id.x()
                %from = getelementptr i32, {p}, i32 %id
                %index = load i32, ptr addrspace(1) %from
                %entry = getelementptr i32, {p}, i32 %index
                %old = load i32, ptr addrspace(1) %entry"""
    for release in (f"store atomic i32 1, {flag} release, align 4",
                    f'fence syncscope("agent") release\nstore atomic i32 1, {flag} monotonic, align 4'):
        yield Case(KERNEL_RELEASE, f"{loads}\n{release}", is_used=True)


def all_cases() -> list[Case]:
    return [*orderings(), *unusual_atomics(), *hinted_accesses(), *atomics_that_some_memory_lacks(), *kernels()]


def function_of(case: Case, name: str) -> str:
    unique = "noalias " * (case.group == KERNEL_RELEASE)
    parameters = (f"ptr addrspace(1) {unique}%in, ptr addrspace(1) {unique}%out, ptr addrspace(3) %lds, "
                  f"{pointer(case.space)}, {case.kind} %x, i8 %byte")
    if "%buffer" in case.text:
        parameters += ", ptr addrspace(8) inreg %buffer"
    if case.group in (KERNEL_LOAD, KERNEL_RELEASE):
        return f"""
            define amdgpu_kernel void @{name}({parameters}) {case.attributes} {{
              {case.text}
              store i32 %old, ptr addrspace(1) %in
              ret void
            }}"""
    wall = "call void @llvm.amdgcn.sched.barrier(i32 0)"
    result = f"{{i8, {case.kind}}}"
    return f"""
        define {result} @{name}({parameters}) {case.attributes} {{
          store i8 %byte, ptr addrspace(1) %out
          %global = load i8, ptr addrspace(1) %in
          %local = load i8, ptr addrspace(3) %lds
          {wall}
          call void @llvm.amdgcn.s.sleep(i32 {START_MARK})
          {wall}
          {case.text}
          {wall}
          call void @llvm.amdgcn.s.sleep(i32 {END_MARK})
          {wall}
          store i8 %byte, ptr addrspace(1) %in
          {wall}
          %sum = add i8 %global, %local
          %first = insertvalue {result} poison, i8 %sum, 0
          %both = insertvalue {result} %first, {case.kind} {"%old" if case.is_used else "poison"}, 1
          ret {result} %both
        }}"""


def module_of(cases: list[Case]) -> str:
    """Case i is the function `case{i}`."""
    return "".join(function_of(case, f"case{index}") for index, case in enumerate(cases)) + "\n" + METADATA
