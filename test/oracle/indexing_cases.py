"""Joining and indexing. The ops that work in place are checked by test/THX."""

import torch
from cases import Case, cases


def index_into(draw, tensor, dim, shape):
    size = tensor.shape[dim] if -tensor.dim() <= dim < tensor.dim() else 1
    return draw.tensor(shape if size else [0], torch.int64, 0, max(size - 1, 0))


@cases("cat", "stack")
def joined(draw):
    first = draw.tensor()
    dim, tensors = draw.dim(first), [first]
    for _ in range(draw.randint(0, 3)):
        shape = list(first.shape)
        if shape and (draw.op == "cat" or draw.chance(0.1)):
            shape[dim % len(shape)] = draw.randint(0, 4)
        tensors.append(draw.tensor(shape))
    return Case({"tensors": tensors, "dim": dim})


@cases("index_select")
def index_select(draw):
    self = draw.tensor()
    dim = draw.dim(self)
    return Case({"self": self, "dim": dim, "index": index_into(draw, self, dim, draw.shape((0, 1)))})


@cases("gather")
def gather(draw):
    self = draw.tensor()
    dim = draw.dim(self)
    shape = [draw.randint(min(size, 1), size + draw.chance(0.05)) for size in self.shape]
    return Case({"self": self, "dim": dim, "index": index_into(draw, self, dim, shape)})


@cases("masked_select")
def masked_select(draw):
    self = draw.tensor()
    return Case({"self": self, "mask": draw.tensor(draw.broadcastable(list(self.shape)), torch.bool)})


@cases("nonzero")
def nonzero(draw):
    return Case({"self": draw.tensor(low=-1, high=1)})
