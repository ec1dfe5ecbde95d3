import torch

from pykeen_group.models.gtransl.adam import minimize_with_adam


def test_it_equals_torchs_adam_with_a_linear_schedule():
    batches = torch.randn(20, 3, generator=torch.Generator().manual_seed(0))
    actual = torch.ones(3)
    minimize_with_adam(lambda batch: (actual - batch).square().sum(), [actual], batches, 0.1)

    expected = torch.ones(3, requires_grad=True)
    optimizer = torch.optim.Adam([expected], lr=0.1)
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, total_iters=len(batches))
    for batch in batches:
        optimizer.zero_grad()
        (expected - batch).square().sum().backward()
        optimizer.step()
        scheduler.step()
    torch.testing.assert_close(actual, expected.detach())
    assert not actual.requires_grad
