"""Muon (Jordan et al. 2024) for hidden matrices, and AdamW for the rest.

Muon steps an (m, n) matrix by -lr 0.2 √max(m, n) U Vᵀ, where U S Vᵀ is its gradient with Nesterov
momentum. That factor gives steps the size of AdamW's (Liu et al. 2025).
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315  # of x, (x xᵀ) x and (x xᵀ)² x
MOMENTUM = 0.95
ADAMW_STEP_SIZE = 0.2  # the typical root mean square of AdamW's update
ADAMW_BETAS = 0.9, 0.98


def has_fast_bf16(device: torch.device) -> bool:
    """Whether bfloat16 is native here. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device) -> torch.autocast:
    """A block that computes in bfloat16 where that is faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device))


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of (B, m, n) matrices towards 1, by Newton-Schulz steps."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    x = (x.bfloat16() if has_fast_bf16(x.device) else x).contiguous()
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.mT if tall else x).float()


class Muon(torch.optim.Optimizer):
    """Muon, with the matrices of one shape as a batch.

    `torch.optim.Muon` takes them one by one and always in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": MOMENTUM})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    by_shape[matrix.shape].append(matrix)
            for shape, matrices in by_shape.items():
                gradients = torch.stack([matrix.grad for matrix in matrices])
                state = self.state[matrices[0]]
                velocity = state.setdefault("velocity", torch.zeros_like(gradients))
                velocity.lerp_(gradients, 1 - group["momentum"])
                update = orthogonalise(gradients.lerp_(velocity, group["momentum"]))
                size = group["lr"] * ADAMW_STEP_SIZE * max(shape) ** 0.5
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_add_(matrices, update.unbind(), alpha=-size)


def muon_and_adamw(
    network: nn.Module, lr: float, hidden: Callable[[str], bool], weight_decay: float = 0.02
) -> list[torch.optim.Optimizer]:
    """Muon at `lr` for the matrices whose names `hidden` accepts; AdamW at half for the rest."""
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            (matrices if parameter.ndim == 2 and hidden(name) else rest).append(parameter)
    return [
        Muon(matrices, lr, weight_decay),
        torch.optim.AdamW(rest, lr / 2, betas=ADAMW_BETAS, weight_decay=0.0, fused=True),
    ]
