import pytest
import torch

from loopdraw.model.decoding import Step, decode
from loopdraw.model.transformer import Transformer


@pytest.mark.parametrize("classic", [False, True])
def test_cached_decoding_equals_one_pass_through_dropped_rows_and_rewinds(classic):
    torch.manual_seed(0)
    decoder = Transformer(2, 16, 2, 32, causal=True, classic=classic)
    tokens = torch.randn(3, 50, 16)
    rows = torch.tensor([0, 2])

    def strategy():
        yield Step(tokens[:, :4])
        yield Step(torch.randn(3, 2, 16))
        states = [(yield Step(tokens[rows, 4:7], keep=rows, rewind=2))]
        for t in range(7, 50):
            states.append((yield Step(tokens[rows, t : t + 1])))
        return torch.stack(states, dim=1)

    torch.testing.assert_close(
        decode(decoder, strategy()), decoder(tokens)[rows, 6:], atol=1e-5, rtol=0
    )
