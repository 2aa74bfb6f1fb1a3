import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers.cache_utils import DynamicLayer

from generators.huggingface.cache import InPlaceLayer


@given(st.lists(st.integers(1, 40) | st.lists(st.integers(0, 5), min_size=1, max_size=6)))
def test_it_holds_what_the_cache_of_transformers_holds(changes):
    torch.manual_seed(0)
    theirs, filled = DynamicLayer(), DynamicLayer()
    start = torch.randn(2, 3, 2, 5, 4)
    theirs.update(*start)
    filled.update(*start)
    ours = InPlaceLayer(filled)
    for change in changes:
        rows = len(theirs.keys)
        if isinstance(change, int):
            states = torch.randn(2, rows, 2, change, 4)
            torch.testing.assert_close(ours.update(*states), theirs.update(*states))
        else:
            for layer in (ours, theirs):
                layer.reorder_cache(torch.tensor(change) % rows)
        assert torch.equal(ours.keys, theirs.keys) and torch.equal(ours.values, theirs.values)
