"""Triton picks the layouts, so apart from the column walk nothing here deserves a warning."""

import triton
import triton.language as tl


@triton.jit
def add(out, a, b, n, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    total = tl.load(a + at, mask=at < n) + tl.load(b + at, mask=at < n)  #~ sectors=16
    tl.store(out + at, total, mask=at < n)  #~ sectors=16


@triton.jit
def softmax(out, src, rows, columns, B: tl.constexpr):
    at = tl.arange(0, B)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0)):
        x = tl.load(src + row * columns + at, mask=at < columns, other=float("-inf"))  #~ sectors=16
        e = tl.exp(x - tl.max(x, 0))  #~ ways=1
        tl.store(out + row * columns + at, e / tl.sum(e, 0), mask=at < columns)  #~ ways=1 sectors=16


@triton.jit
def running_sum(out, src, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    x = tl.load(src + at)  #~ sectors=16
    tl.store(out + at, tl.cumsum(x, 0))  #~ ways=1 sectors=16


@triton.jit
def column_sums(out, src, columns, B: tl.constexpr):
    x = tl.load(src + tl.arange(0, B) * columns + tl.program_id(0))  #~ sectors=32 uncoalesced
    tl.atomic_add(out + tl.program_id(0), tl.sum(x, 0))  #~ ways=1 sectors=1


@triton.jit
def embed(out, table, ids, B: tl.constexpr):
    row = tl.load(ids + tl.program_id(0))  #~ sectors=1
    x = tl.load(table + row * B + tl.arange(0, B))  #~ sectors=16
    tl.store(out + tl.program_id(0) * B + tl.arange(0, B), x)  #~ sectors=16


@triton.jit
def matmul(c, a, b, m, n, k, B: tl.constexpr):
    group = 8 * tl.cdiv(n, B)
    first = tl.program_id(0) // group * 8
    height = min(tl.cdiv(m, B) - first, 8)
    rows = (first + tl.program_id(0) % group % height) * B + tl.arange(0, B)
    columns = tl.program_id(0) % group // height * B + tl.arange(0, B)
    depth = tl.arange(0, 64)
    a += rows[:, None] % m * k + depth[None, :]
    b += depth[:, None] * n + columns[None, :] % n
    total = tl.zeros((B, B), tl.float32)
    for start in range(0, k, 64):
        left = tl.load(a, mask=depth[None, :] < k - start, other=0.0)  #~ ways=1 sectors=16
        right = tl.load(b, mask=depth[:, None] < k - start, other=0.0)  #~ ways=1 sectors=16
        total = tl.dot(left, right, total)
        a += 64
        b += 64 * n
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16), mask=inside)  #~ ways=1 sectors=16


@triton.jit
def attention(out, q, k, v, length, B: tl.constexpr):
    rows, dims = tl.program_id(0) * B + tl.arange(0, B), tl.arange(0, 64)
    head = tl.program_id(1).to(tl.int64) * length * 64
    query = tl.load(q + head + rows[:, None] * 64 + dims[None, :])  #~ ways=1 sectors=16
    top = tl.full((B,), float("-inf"), tl.float32)
    weight, total = tl.zeros((B,), tl.float32), tl.zeros((B, 64), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * B, 64):
        keys = start + tl.arange(0, 64)
        key = tl.load(k + head + keys[None, :] * 64 + dims[:, None])  #~ ways=1 sectors=16
        scores = tl.where(rows[:, None] >= keys[None, :], tl.dot(query, key), float("-inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        p, decay = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        value = tl.load(v + head + keys[:, None] * 64 + dims[None, :])  #~ ways=1 sectors=16
        total = tl.dot(p.to(tl.float16), value, total * decay[:, None])
        top, weight = higher, weight * decay + tl.sum(p, 1)
    result = (total / weight[:, None]).to(tl.float16)
    tl.store(out + head + rows[:, None] * 64 + dims[None, :], result)  #~ ways=1 sectors=16


# Each kernel, the types of its arguments, and `B`. Every argument is a multiple of 16.
KERNELS = [
    (add, "*fp32 *fp32 *fp32 i32", 1024),
    (softmax, "*fp32 *fp32 i32 i32", 1024),
    (running_sum, "*fp32 *fp32", 1024),
    (column_sums, "*fp32 *fp32 i32", 512),
    (embed, "*fp32 *fp32 *i32", 512),
    (matmul, "*fp16 *fp16 *fp16 i32 i32 i32", 128),
    (attention, "*fp16 *fp16 *fp16 *fp16 i32", 64),
]
