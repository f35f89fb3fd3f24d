import pytest
import torch

from loopdraw.model.linear import Linear


@pytest.mark.parametrize("rows", [(0,), (1,), (3, 40)])
def test_inference_gives_what_training_does(rows):
    torch.manual_seed(0)
    layer, x = Linear(24, 50), torch.randn(*rows, 48)[..., ::2]
    trained = layer(x)
    assert trained.requires_grad
    with torch.inference_mode():
        torch.testing.assert_close(layer(x), trained.detach())
