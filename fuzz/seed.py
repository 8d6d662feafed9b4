#!/usr/bin/env python3
"""Seeds each target's corpus and dictionary from the repository's kernels: seed.py WARPSIGHT"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAX_BYTES = 4096
EXTREMES = [str(2**bits + step) for bits in (10, 16, 31, 32, 63, 64) for step in (-1, 0)]
PTX_HEAD = """.version 8.0
.target sm_80
.address_size 64
.shared .b32 s[8192];
.entry k(.param .u64 o, .param .u64 i, .param .u32 n) {
.reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %t, %r<99>; .reg .b64 %out, %in, %d<99>;
ld.param.u64 %out, [o]; ld.param.u64 %in, [i]; ld.param.u32 %r1, [n]; mov.u32 %t, %tid.x;
"""
PTX_TAIL = "\nmad.wide.u32 %d0, %r0, 4, %out; st.global.u32 [%d0], %t;\n}\n"


def kernels(extension, start):
    """Each kernel on its own, under the top of its file, without comments."""
    for folder in ("examples", "syntax/tests", "tests"):
        for path in sorted((ROOT / folder).rglob(f"*.{extension}")):
            text = re.sub(r"//(?! *warpsight).*", "", path.read_text())
            top, *rest = re.split(f"(?m)^(?={start})", re.sub(r"\s*\n\s*\n", "\n", text))
            yield from (top + kernel for kernel in rest)


def descriptors(kernel):
    """Nothing if it cannot be converted, even without what vyre's JSON has no place for."""
    kernel = re.sub(r"(?m)^target .*| grid\(.*?\)| step \w+", "", kernel)
    kernel = re.sub(r"param (\w+): (\w+).*", r"const \1: \2 = 64", kernel)
    command = [sys.argv[1], "convert", "-", "--to", "vyre-json"]
    converted = subprocess.run(command, input=kernel, capture_output=True, text=True, check=False)
    if converted.returncode == 0:
        compact = json.dumps(json.loads(converted.stdout), separators=(",", ":"))
        yield compact.replace('{"kind"', '\n{"kind"')  # An op to a line, for the mutator.


def snippets():
    """The PTX that the tests hold in strings, which has more kinds of instruction than the files."""
    for string in words(r'"((?:[^"\\]|\\.)*)"', "analysis/tests/ptx/*.rs"):
        if "%" in string and ";" in string:
            body = re.sub(r"(?<!\{)\{[A-Za-z_]*\}", "", string).replace("\\n", "\n")
            yield PTX_HEAD + body.replace("{{", "{").replace("}}", "}") + PTX_TAIL


def frame(text):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "params": {"text": text}})
    return f"Content-Length: {len(body)}\r\n\r\n{body}"


def words(pattern, *globs):
    paths = (path for glob in globs for path in ROOT.glob(glob))
    return [word for path in paths for word in re.findall(pattern, path.read_text())]


def write(target, seeds, vocabulary):
    folder = ROOT / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seed for seed in seeds if len(seed) <= MAX_BYTES):
        (folder / f"seed-{number}").write_bytes(seed.encode())
    entries = (f"{json.dumps(word)}\n" for word in sorted({*vocabulary, *EXTREMES}))
    folder.with_suffix(".dict").write_text("".join(entries))


kir = list(kernels("kir", "kernel "))
headings = words(r"(?m)^([^\s#\[].*?): ", "syntax/src/kir/words/words.txt")
write("kir", kir, " ".join(headings).split())
write(
    "json",
    (descriptor for kernel in kir for descriptor in descriptors(kernel)),
    words(r"\b[A-Z]\w+", "syntax/src/vyre/wire.rs", "syntax/src/vyre/vocabulary.rs"),
)
write(
    "ptx",
    [*kernels("ptx", r"\.visible \.entry"), *snippets()],
    words(r'"([\w.%:]{2,30})"', "syntax/src/ptx/**/*.rs"),
)
write(
    "framing",
    [frame("kernel"), frame("\U0001f600\\") + frame("\ud800")],
    ["Content-Length:", "Content-Type:", "\\ud800", "\\udc00", "\\\\"],
)
