"""Writes counts.txt: what Nsight Compute counts for each access pattern.

Run it in this folder on a machine with a GPU, nvcc, ncu and CuPy: python3 record.py
"""
import csv
import random
import subprocess
import sys

SECTORS = [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")]
WAVEFRONTS = ["l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"]
CONFLICTS = ["l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"]
WARM_UP = ("shared_load_4", [-1] * 32)


def shapes(seed, count):
    """Each lane's index, in elements."""
    lanes, chance = range(32), random.Random(seed)
    for stride in (0, 1, 2, 3, 8, 32):
        yield [lane * stride % 1024 for lane in lanes]
    yield [lane + 1 for lane in lanes]
    yield [lane // 2 for lane in lanes]
    yield [lane % 8 for lane in lanes]
    yield [lane if lane < 8 else -1 for lane in lanes]
    yield [lane if lane % 4 == 0 else -1 for lane in lanes]
    yield [chance.randrange(256) for _ in lanes]
    if count:
        yield [lane // 4 for lane in lanes]
        yield [lane % 2 for lane in lanes]
        yield [lane % 4 for lane in lanes]
        yield [lane % 16 for lane in lanes]
        yield [lane // 4 * 2 + lane % 2 for lane in lanes]
        yield [lane // 2 * 16 for lane in lanes]
        yield [lane // 16 * 16 for lane in lanes]
        yield [lane // 2 if lane < 16 else lane // 4 * 2 + lane % 2 for lane in lanes]
        yield [lane if lane < 16 else -1 for lane in lanes]
        yield [lane // 2 if lane < 16 else -1 for lane in lanes]
        yield [0 if lane == 31 else -1 for lane in lanes]
    for _ in range(count):
        span, ignored = chance.choice((4, 16, 64)), chance.choice((0, 1, 2, 3))
        indices = [chance.randrange(span) for _ in lanes]
        absent = chance.choice((0, 0, 0.3, 0.8))
        yield [-1 if chance.random() < absent else indices[lane & ~ignored] for lane in lanes]


def patterns():
    for size in (1, 2, 4, 8, 16):
        for kernel in ("global_load", "global_store", "shared_load", "shared_store"):
            extra = 20 if size > 4 and kernel.startswith("shared") else 0
            for shape in shapes(f"{kernel}{size}", extra):
                yield f"{kernel}_{size}", [max(index * size, -1) for index in shape]
    for kernel in ("matrix_load_1", "matrix_load_2", "matrix_load_4", "matrix_store_4"):
        for stride in (0, 1, 2, 8, 9):
            yield kernel, [lane * stride * 16 for lane in range(32)]


def launch():
    import cupy
    import numpy

    module, buffer = cupy.RawModule(path="patterns.cubin"), cupy.asarray(numpy.zeros(16384, "u1"))
    for kernel, offsets in [WARM_UP, *patterns()]:
        argument = numpy.array([(offsets,)], dtype=[("of", "i4", 32)])
        module.get_function(kernel)((1,), (32,), (argument, buffer))
    cupy.cuda.Device().synchronize()


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def record():
    output("nvcc", "-cubin", "-arch=sm_90a", "patterns.cu")
    metrics = ",".join(SECTORS + WAVEFRONTS + CONFLICTS)
    output("ncu", "--metrics", metrics, "--clock-control=none", "--cache-control=none", "--csv",
           "--page=raw", "--log-file=raw.csv", sys.executable, __file__, "launch")
    with open("raw.csv") as raw:
        _units, _warm_up, *rows = csv.DictReader(line for line in raw if line.startswith('"'))
    gpu = output("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").strip()
    with open("counts.txt", "w") as out:
        print("ptx-emu Nsight Compute counts, version 1", file=out)
        print(f"Written by record.py on an {gpu}: kernel, sectors, wavefronts, conflicts, offsets.", file=out)
        for (kernel, offsets), row in zip(patterns(), rows, strict=True):
            counts = [sum(int(row[name]) for name in names) for names in (SECTORS, WAVEFRONTS, CONFLICTS)]
            # Every launch has one wavefront, as the first pattern shows, which has no shared access.
            counts[1] -= int(rows[0][WAVEFRONTS[0]])
            print(kernel, *counts, ",".join(map(str, offsets)), file=out)


launch() if sys.argv[1:] == ["launch"] else record()
