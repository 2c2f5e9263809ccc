"""Writes model.txt: digests of what the mmasim package (2.1.1, with PyTorch) computes.

    python model.py > model.txt

model.rs draws the same operands, in the same order.
"""

import torch
from mmasim.nv_ptx import TCGen05MMA, TCGen05MMABlockScale

# The width, the bits that a value near 1 may have, the bits that it must have, and PyTorch's type.
TYPES = {
    "f32": (32, 0x81FFFFFF, 0x3E000000, torch.float32),
    "tf32": (32, 0x81FFFFFF, 0x3E000000, torch.float32),
    "f16": (16, 0x8FFF, 0x3000, torch.float16),
    "bf16": (16, 0x81FF, 0x3E00, torch.bfloat16),
    "e4m3": (8, 0x9F, 0x20, torch.float8_e4m3fn),
    "e5m2": (8, 0x8F, 0x30, torch.float8_e5m2),
    "e2m3": (6, 0x3F, 0, torch.uint8),
    "e3m2": (6, 0x3F, 0, torch.uint8),
    "e2m1": (4, 0xF, 0, torch.uint8),
    "ue8m0": (8, 0x0F, 0x78, torch.float8_e8m0fnu),
    "ue4m3": (7, 0x1F, 0x20, torch.float8_e4m3fn),
}
state = 1


def draw(name, lines, length):
    """Odd lines are near 1, and even ones have any bits. Every eighth has many zeros."""
    global state
    bits, free, fixed, _ = TYPES[name]
    values = []
    for line in range(lines):
        for _ in range(length):
            state = (state * 1664525 + 1013904223) % 2**32
            value = state >> (32 - bits)
            value = value & free | fixed if line % 2 else value
            values.append(0 if line % 8 == 6 and state >> 8 & 7 else value)
    return torch.tensor(values).view(lines, length)


def typed(name, values):
    dtype = TYPES[name][3]
    return values.to({1: torch.uint8, 2: torch.int16, 4: torch.int32}[dtype.itemsize]).view(dtype)


def factor(name, lines, k):
    values = draw(name, lines, k)
    if k == 64:
        return typed(name, values[:, ::2] << 4 | values[:, 1::2])
    return typed(name, values << 2 if name == "e2m1" else values)


def record(kind, d, a, b, block=None, scale=None):
    k = {"f16": 16, "tf32": 8, "mxf4": 64, "mxf4nvf4": 64}.get(kind, 32)
    operands = [factor(a, 128, k), factor(b, 8, k).T, typed(d, draw(d, 128, 8))]
    name = f"m128n8k{k}.kind::{kind}"
    if block:
        operands += [typed(scale, draw(scale, 128, k // block)), typed(scale, draw(scale, 8, k // block)).T]
        model = TCGen05MMABlockScale("Blackwell", f"{name}.block{block}.{d}.{a}.{b}.{scale}")
    else:
        model = TCGen05MMA("Blackwell", f"{name}.{d}.{a}.{b}")
    sums = model(*operands).contiguous().view(torch.int16 if d == "f16" else torch.int32)
    digest = 0
    for word in sums.flatten().tolist():
        digest = (digest * 1000003 + word % 2 ** TYPES[d][0]) % 2**64
    print(kind, d, a, b, block or 0, scale or "-", f"{digest:016x}")


print("Digests of mmasim's products, version 1. Written by model.py.")
NARROW = ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1"]
for d, a in [("f32", "f16"), ("f16", "f16"), ("f32", "bf16")]:
    record("f16", d, a, a)
record("tf32", "f32", "tf32", "tf32")
for a in NARROW:
    for b in NARROW:
        record("f8f6f4", "f32", a, b)
        record("f8f6f4", "f16", a, b)
        record("mxf8f6f4", "f32", a, b, 32, "ue8m0")
record("mxf4", "f32", "e2m1", "e2m1", 32, "ue8m0")
for block, scale in [(32, "ue8m0"), (16, "ue8m0"), (16, "ue4m3")]:
    record("mxf4nvf4", "f32", "e2m1", "e2m1", block, scale)
