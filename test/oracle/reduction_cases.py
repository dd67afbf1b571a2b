"""Reductions and scans."""

import torch
from cases import ALL, FLOATS, Case, cases


def mostly_floating(draw, **options):
    return draw.tensor(dtype=FLOATS if draw.chance(0.85) else ALL, **options)


def over_dims(draw, self, least=0):
    return {"self": self, "dim": draw.dims(self, least), "keepdim": draw.chance()}


def function_of(op):
    return lambda self, **arguments: getattr(torch, op)(self, **arguments)


@cases("max", "min")
def extreme_with_index(draw):
    self = draw.tensor()

    def through_values(results, arguments):
        values, indices = results
        chosen = indices.rename(None).to(self.device)
        if not arguments.get("keepdim") and self.dim() > 0:
            chosen = chosen.unsqueeze(dim)
        return [values, indices * 0, self.gather(dim, chosen)]

    dim = draw.dim(self)
    return Case({"self": self, "dim": dim, "keepdim": draw.chance()}, normalise=through_values)


@cases("argmax", "argmin")
def index_of_extreme(draw):
    self = draw.tensor(dtype=ALL[1:], special=0)
    return Case({"self": self, "dim": draw.dim(self), "keepdim": draw.chance()})


@cases("amax", "amin")
def extreme(draw):
    return Case(over_dims(draw, draw.tensor()))


@cases("any", "all")
def logical(draw):
    return Case(over_dims(draw, draw.tensor(low=0, high=2), least=1))


@cases("aminmax", "_aminmax")
def both_extremes(draw):
    self = draw.tensor()
    return Case({"self": self, "dim": draw.dim(self), "keepdim": draw.chance()}, function_of("aminmax"))


@cases("mean", "nanmean")
def mean(draw):
    def reference(self, dim=None, keepdim=False, dtype=None):
        return getattr(torch, draw.op)(self, dim=dim, keepdim=keepdim, dtype=dtype)

    return Case({**over_dims(draw, mostly_floating(draw)), "dtype": draw.choice(FLOATS)}, reference)


@cases("sum")
def total(draw):
    self = draw.tensor(low=0)
    dtype = draw.choice(FLOATS if self.is_floating_point() else ALL)
    return Case({**over_dims(draw, self), "dtype": dtype})


@cases("prod")
def product(draw):
    self = draw.tensor(draw.shape(largest=4))
    dtype = torch.float64 if self.is_floating_point() else torch.int64
    arguments = {"self": self, "dim": [draw.dim(self)], "keepdim": draw.chance(), "dtype": dtype}
    return Case(arguments, lambda self, dim, keepdim, dtype: self.prod(dim[0], keepdim, dtype=dtype))


@cases("var", "std")
def spread(draw):
    self = mostly_floating(draw, special=0)
    return Case({"self": self, "dim": draw.dims(self, 1), "unbiased": draw.chance(), "keepdim": draw.chance()})


@cases("vector_norm")
def norm(draw):
    self = mostly_floating(draw)
    p = draw.choice([0.0, 1.0, 2.0, 3.0, 1.5, torch.inf, -torch.inf])
    arguments = {"self": self, "p": p, "dim": draw.dims(self, 1), "keepdim": draw.chance()}
    return Case(arguments, lambda self, p, dim, keepdim: torch.linalg.vector_norm(self, p, dim, keepdim))


@cases("logsumexp")
def logsumexp(draw):
    return Case(over_dims(draw, draw.tensor(low=-50, high=50), least=1))


@cases("logcumsumexp", "_logcumsumexp")
def logcumsumexp(draw):
    self = mostly_floating(draw, low=-50, high=50)
    return Case({"self": self, "dim": draw.dim(self)})


@cases("cumsum", "cumprod")
def running(draw):
    self = draw.tensor()
    dtype = draw.choice([self.dtype, torch.float64 if self.is_floating_point() else torch.int64])
    return Case({"self": self, "dim": draw.dim(self), "dtype": dtype}, scale=2, floor=4)


@cases("value_selecting_reduction_backward")
def selection_backward(draw):
    source = draw.tensor(draw.shape(empty=0), special=0)
    dim, keepdim = draw.dim(source, 0), draw.chance()
    values, indices = source.max(dim, keepdim)
    grad = draw.tensor(values.shape)
    arguments = {"grad": grad, "dim": dim, "indices": indices, "sizes": list(source.shape), "keepdim": keepdim}
    return Case(arguments, lambda **given: torch.ops.aten.value_selecting_reduction_backward(*given.values()))
