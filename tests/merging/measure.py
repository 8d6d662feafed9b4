"""Records which shared accesses ptxas merges: measure.py PTXAS NVDISASM > patterns.ptx

Each kernel is one pattern. The comment above it has the bytes of each shared load and store in
the machine code for sm_80, which `tests/merging.rs` holds the model to.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
PROLOGUE = (
    ".reg .b16 %h; .reg .b32 %a, %b, %n, %s, %t, %v, %w; .reg .b64 %o, %x; .reg .pred %p;\n"
    ".shared .align 4 .b8 s[16384];\n"
    "ld.param.u64 %o, [o]; ld.param.u32 %n, [n]; mov.u32 %t, %tid.x; mov.u32 %s, %t;\n"
    "setp.lt.u32 %p, %t, %n; mov.u32 %a, s; "
)
# How a part of each size reaches the sum, and comes from it, so that no access is dead.
LOADS = {
    1: "ld.shared.u8 %h, [%a+{}]; cvt.f32.f16 %v, %h; mov.b32 %w, %v;",
    2: "ld.shared.b16 %h, [%a+{}]; cvt.f32.f16 %v, %h; mov.b32 %w, %v;",
    4: "ld.shared.u32 %v, [%a+{}]; mov.b32 %w, %v;",
    8: "ld.shared.u64 %x, [%a+{}]; mov.b64 {{%v, %w}}, %x;",
}
STORES = {
    1: "st.shared.u8 [%a+{}], %s;",
    2: "st.shared.u16 [%a+{}], %s;",
    4: "st.shared.u32 [%a+{}], %s;",
    8: "mov.b64 %x, {{%s, %t}}; st.shared.u64 [%a+{}], %x;",
}


def loads(offsets: Iterable[int], size: int = 4) -> str:
    return "".join(LOADS[size].format(it) + " mad.lo.u32 %s, %s, %v, %w;\n" for it in offsets)


def stores(offsets: Iterable[int], size: int = 4) -> str:
    return "".join("mad.lo.u32 %s, %s, %s, %t; " + STORES[size].format(it) + "\n" for it in offsets)


def patterns() -> Iterator[tuple[str, int, str]]:
    """Each has a name, the bytes between neighbouring lanes, and a body."""
    quad = (0, 4, 8, 12)
    for kind, access, other in (("load", loads, stores), ("store", stores, loads)):
        runs = [(12, 0, 8, 4), (0, 4), (4, 8), (0, 8), (0, 4, 8), (4, 8, 12), (0, 4, 12)]
        for run in [*runs, (4, 8, 12, 16, 20), (0, 1024, 4, 1028)]:
            yield f"{kind}_at_{'_'.join(map(str, run))}", 16, access(run)
        for stride in (4, 12, 24):
            yield f"{kind}_stride_{stride}", stride, access(quad)
        for size, count in ((1, 4), (2, 2), (2, 3), (2, 8), (8, 2)):
            yield f"{kind}_{count}_of_{size}", 16, access(range(0, size * count, size), size)
        yield f"{kind}_two_sizes", 16, access([0], 8) + access((8, 12))
        for name, between in (
            ("barrier", "bar.sync 0;\n"),
            ("global_store", "st.global.u32 [%o+64], %t;\n"),
            ("shared_access", other([2048])),
        ):
            yield f"{kind}_around_{name}", 16, access((0, 4)) + between + access((8, 12))
        yield f"{kind}_in_branch", 16, f"@%p bra END;\n{access(quad)}END:\n"
    for factor in (4, 16):
        yield (
            f"load_parameter_times_{factor}",
            16,
            f"mad.lo.u32 %a, %n, {factor}, %a;\n{loads(quad)}",
        )
    step = "add.u32 %a, %a, 16; add.u32 %b, %b, 1; setp.lt.u32 %p, %b, %n; @%p bra TOP;\n"
    yield "load_in_loop", 16, f'mov.u32 %b, 0;\nTOP: .pragma "nounroll";\n{loads(quad)}{step}'


def kernel(name: str, stride: int, body: str) -> str:
    return (
        f".visible .entry {name}(.param .u64 o, .param .u32 n) .reqntid 32 {{\n"
        f"{PROLOGUE}mad.lo.u32 %a, %t, {stride}, %a;\n{body}st.global.u32 [%o], %s; ret;\n}}\n"
    )


def widths(machine_code: str, mnemonic: str) -> str:
    sizes = {"": 4, ".U8": 1, ".U16": 2, ".64": 8, ".128": 16}
    found = re.findall(rf"\b{mnemonic}((?:\.\w+)?) ", machine_code)
    return " ".join(map(str, sorted(sizes[suffix] for suffix in found)))


def main(ptxas: str, nvdisasm: str) -> None:
    kernels = {name: kernel(name, stride, body) for name, stride, body in patterns()}
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/a.ptx", "w") as file:
            file.write(HEADER + "".join(kernels.values()))
        subprocess.run([ptxas, "-arch=sm_80", "a.ptx", "-o", "a.cubin"], cwd=folder, check=True)
        listing = subprocess.check_output([nvdisasm, "-c", "a.cubin"], cwd=folder, text=True)
    code = {part.split(":")[0]: part for part in listing.split("\n.text.")[1:]}
    version = re.findall(r"V[\d.]+", subprocess.check_output([ptxas, "--version"], text=True))
    print(f"// Written by measure.py, with ptxas {version[0]}.\n{HEADER}", end="")
    for name, text in kernels.items():
        print(f"\n// loads [{widths(code[name], 'LDS')}] stores [{widths(code[name], 'STS')}]")
        print(text, end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
