"""Time the operator, and print a digest of each result."""

import hashlib
from pathlib import Path

import torch

torch.ops.load_library(next(Path(__file__).parent.glob("rows*.so")))
torch.manual_seed(0)
for dtype in (torch.float32, torch.bfloat16):
    x = torch.randn(8192, 1024, device="cuda", dtype=dtype)
    y = torch.ops.rows.centre(x)
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(10):
        torch.ops.rows.centre(x)
    end.record()
    end.synchronize()
    digest = hashlib.sha256(y.view(torch.uint8).cpu().numpy().tobytes()).hexdigest()[:8]
    print(f"{dtype}: {start.elapsed_time(end) / 10:.3f} ms, {digest}")
