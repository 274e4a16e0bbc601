"""Prints the instructions of a statement, as PyTorch's Timer collects them."""

from torch.utils.benchmark import Timer

timer = Timer("x + x", setup="x = torch.ones(1000)")
print("instructions:", timer.collect_callgrind(number=1000, collect_baseline=False).counts())
