"""Times scaled_dot_product_attention on request.

It prints PyTorch's version, and then answers each line "BACKEND REPEATS HEADS SEQUENCE DIMENSION IS_CAUSAL"
with the seconds taken.
"""

import functools
import sys

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

# As long as the pause before every other contender: about 3 ms.
HEAD_START_CYCLES = 5_500_000


@functools.lru_cache(maxsize=1)
def inputs(*shape):
    return tuple(torch.randn(3, 1, *map(int, shape), dtype=torch.bfloat16, device="cuda"))


print(torch.__version__.split("+")[0], flush=True)

for request in sys.stdin:
    backend, repeats, *shape, is_causal = request.split()
    q, k, v = inputs(*shape)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with sdpa_kernel(getattr(SDPBackend, backend)):
        torch.cuda._sleep(HEAD_START_CYCLES)
        start.record()
        for _ in range(int(repeats)):
            scaled_dot_product_attention(q, k, v, is_causal=is_causal == "true")
        end.record()
    end.synchronize()
    print(start.elapsed_time(end) / 1e3, flush=True)
