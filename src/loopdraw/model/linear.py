"""A linear layer that is quick at inference on any x86 CPU."""

import torch
from torch import Tensor, nn

# torch gives float32 products to MKL, which uses AVX-512 only on Intel's CPUs. oneDNN uses it on
# AMD's too, and is twice as fast there. Its operator has no gradient.
USE_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


class Linear(nn.Linear):
    """`nn.Linear`. oneDNN compiles a kernel for each size of input, so those should be few."""

    def forward(self, x: Tensor) -> Tensor:
        plain = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if USE_ONEDNN and plain and x.numel() and not torch.is_grad_enabled():
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return super().forward(x)
