import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import loopdraw as ld
from loopdraw.metrics import chamfer


@pytest.fixture(scope="module", params=["vases", "sofas"])
def family(request):
    model = ld.load_model(request.param)
    shapes = [ld.make_shape(request.param, 10**8 + i) for i in range(3)]
    dataset = ld.StackDataset(shapes, axis=model.axis)
    return model, shapes, dataset, next(iter(DataLoader(dataset, batch_size=3)))


def test_an_item_holds_its_stacks_loops(family):
    _, _, dataset, batch = family
    stack = dataset.stack(1)
    assert batch["loops"].shape == (3, 40, 24, 32, 2)
    assert batch["mask"][1].sum(dim=1).tolist() == list(map(len, stack.loops))
    np.testing.assert_allclose(batch["heights"][1], stack.heights, atol=1e-6)
    np.testing.assert_allclose(batch["loops"][1, 20, 0], stack.loops[20][0], atol=1e-6)


def test_lists_tensors_and_single_shapes_encode_alike(family):
    model, shapes, _, batch = family
    singly = np.stack([model.encode(shape, refine=0) for shape in shapes])
    np.testing.assert_allclose(model.encode(shapes, refine=0), singly, atol=1e-4)
    np.testing.assert_allclose(model.encode_tensors(batch)[0].detach(), singly, atol=1e-4)
    assert model.encode([]).shape == (0, 128)


def test_decoded_tensors_are_the_stacks_loops_with_gradients(family):
    model, shapes, _, _ = family
    z = torch.tensor(model.encode(shapes[:1], refine=0), requires_grad=True)
    drawn, stack = model.decode_tensors(z), model.decode(z[0])
    flat = drawn.loops[drawn.mask].flatten(0, 1)
    assert (
        chamfer(*(np.pad(p, ((0, 0), (0, 1))) for p in (flat.detach(), stack.packed.points))) < 1e-5
    )
    np.testing.assert_allclose(drawn.heights[0].detach(), stack.heights, atol=0.01)
    assert torch.autograd.grad(flat.square().sum(), z)[0].abs().min() > 0


def test_the_loss_prefers_the_right_latents_and_reaches_both_halves(family):
    model, shapes, _, batch = family
    z = torch.tensor(model.encode(shapes, refine=0))
    assert model.loss(batch, z)["loss"] < 0.3 * model.loss(batch, z.roll(1, 0))["loss"]
    terms = model.loss(batch)
    torch.testing.assert_close(terms.pop("loss"), loss := sum(terms.values()))
    ends = model.network.encoder.embed[0].weight, model.network.decoder.outline.weight
    assert all(gradient.any() for gradient in torch.autograd.grad(loss, ends))


def test_a_folder_is_split_as_in_training(vase_folder, vase_model):
    sizes = [len(ld.StackDataset(vase_folder, split)) for split in ("train", "held-out", "all")]
    assert sizes == [11, 1, 12]
    with pytest.raises(ld.InputError, match="loops must be"):
        vase_model.loss(next(iter(DataLoader(ld.StackDataset(vase_folder, planes=8)))))
