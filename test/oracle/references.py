"""PyTorch's form of each op of THX that is not just ATen's op with the same arguments. They take THX's names."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

aten = torch.ops.aten
REDUCTIONS = "none", "mean", "sum"


def spelled_out(op: str, parameter: str, value: Any) -> Any:
    """ATen's form of an argument that THX leaves out by an empty list or by 0."""
    if not isinstance(value, list) or value:
        return None if parameter == "divisor_override" and value == 0 else value
    if re.fullmatch(r"(var|std).*|upsample\w+\dd", op):
        return None
    ones = parameter == "dilation" or (parameter == "stride" and "conv" in op)
    return [1] if ones else [0] if parameter.endswith("padding") else []


def backward_of(function: Callable[..., Tensor]) -> Callable[..., Any]:
    def backward(grad_output: Tensor, approximate: str = "", **inputs: Tensor) -> Any:
        result = function(*inputs.values(), *filter(None, [approximate]))
        return torch.autograd.grad(result, list(inputs.values()), grad_output, create_graph=True)

    return backward


def loss(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Unlike ATen's ops, torch.nn's functions broadcast before they count the elements."""
    return lambda self, target, reduction, **options: function(self, target, reduction=REDUCTIONS[reduction], **options)


def soft_margin(self: Tensor, target: Tensor, reduction: str) -> Any:
    """PyTorch's own has no gradient for the target."""
    losses = -functional.logsigmoid(self * target)
    return losses if reduction == "none" else getattr(losses, reduction)()


def swiglu(gate: Tensor, input: Tensor) -> Tensor:
    return functional.silu(gate) * input


def geglu(gate: Tensor, input: Tensor, approximate: str) -> Tensor:
    return functional.gelu(gate, approximate=approximate) * input


def prod(self: Tensor, dim: list[int], keepdim: bool, dtype: torch.dtype | None = None) -> Tensor:
    for d in sorted((d % max(self.dim(), 1) for d in dim or range(self.dim())), reverse=True):
        self = self.prod(d, keepdim, dtype=dtype)
    return self


def extreme(name: str, self: Tensor, dim: list[int], keepdim: bool) -> Any:
    return getattr(self, f"a{name}")(dim, keepdim) if dim else getattr(self, name)()


def attention(causality: int = 0, **a: Any) -> Tensor:
    """By the definition, since PyTorch's kernels crash on some empty tensors. Dropout is left out."""
    query, key, value, mask = a["query"], a["key"], a["value"], a.get("attn_mask")
    causality = causality or a.get("is_causal", 0)
    if causality:
        queries, keys = query.shape[-2], key.shape[-2]
        seen = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries if causality == 2 else 0)
        mask = (
            seen if mask is None else mask & seen if mask.dtype == torch.bool else mask.masked_fill(~seen, -torch.inf)
        )
    if min(query.dim(), key.dim()) > 2 and 1 < key.shape[-3] < query.shape[-3]:
        key, value = (t.repeat_interleave(query.shape[-3] // key.shape[-3], -3) for t in (key, value))
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(query, key, value, mask, scale=a.get("scale"))


def batch_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, training: bool = False, **a: Any) -> Any:
    """PyTorch's backward pass ignores the strides of the vectors."""
    vectors = weight, a.get("running_mean"), a.get("running_var")
    weight, *statistics = (vector if vector is None else vector.contiguous() for vector in vectors)
    return aten.batch_norm(input, weight, bias, *statistics, training, 0, a.get("eps") or a["epsilon"], False)


def batch_norm_relu(addend: Tensor | None, **a: Any) -> Any:
    return torch.relu(batch_norm(**a) + (0 if addend is None else addend))


def fused_convolution(input: Tensor, addend: Tensor | None, relu: bool, **a: Any) -> Any:
    sums = convolution(False, input, **a) + (0 if addend is None else addend)
    return torch.relu(sums) if relu else sums


def convolution(transposed: bool, self: Tensor, output_padding: tuple[int] = (0,), **a: Any) -> Any:
    given = {name: a[name] for name in ("weight", "bias", "stride", "padding", "dilation", "groups")}
    return aten.convolution(self, transposed=transposed, output_padding=output_padding, **given)


def cross_entropy(input: Tensor, **arguments: Any) -> Any:
    return aten.cross_entropy_loss(input, **arguments)


def add_norm(input: Tensor, addend: Tensor | None, bias: Tensor | None, centred: bool, **a: Any) -> Any:
    total = input.clone() if addend is None else input + addend
    if centred:
        return aten.layer_norm(total, a["normalized_shape"], a["weight"], bias, a["eps"]), total
    return aten.rms_norm(total, a["normalized_shape"], a["weight"], a["eps"]), total


def rotated(self: Tensor, cos: Tensor, sin: Tensor, interleaved: bool) -> Tensor:
    n = cos.shape[-1]
    a, b = (self[..., : 2 * n : 2], self[..., 1 : 2 * n : 2]) if interleaved else (self[..., :n], self[..., n : 2 * n])
    pairs = torch.stack([a * cos - b * sin, b * cos + a * sin], -1 if interleaved else -2)
    return torch.cat([pairs.flatten(-2), self[..., 2 * n :]], -1)


def attention_step(query: Tensor, key: Tensor, value: Tensor, position: Tensor, **a: Any) -> Tensor:
    if a.get("cos") is not None:
        query, key = (rotated(x, a["cos"][:, None], a["sin"][:, None], False) for x in (query, key))
    after = (torch.arange(a["keys"].shape[2]) - position[:, None])[:, None, :, None]
    keys = torch.where(after == 0, key[:, :, None], a["keys"])
    values = torch.where(after == 0, value[:, :, None], a["values"])
    return attention(query=query[:, :, None], key=keys, value=values, attn_mask=after.mT <= 0)[:, :, 0]


def projection(input: Tensor, weights: list[Tensor], biases: list[Tensor | None], gated: bool, **a: Any) -> Tensor:
    if a.get("norm_weight") is not None:
        input = functional.rms_norm(input, input.shape[-1:], a["norm_weight"], a["eps"])
    products = [functional.linear(input, weight, bias) for weight, bias in zip(weights, biases, strict=True)]
    joined = functional.silu(products[0]) * products[1] if gated else torch.cat(products, -1)
    return joined if a.get("residual") is None else joined + a["residual"]


def recurrent(input: Tensor, weight: list[Tensor], hx: Tensor | None, cx: Tensor | None, mode: int, **a: Any) -> Any:
    sizes, states = a["batch_sizes"], a["num_layers"] * (1 + a["bidirectional"])
    zeros = input.new_zeros(states, sizes[0] if sizes else input.shape[not a["batch_first"]], weight[1].shape[1])
    hx, cx = (zeros if state is None else state for state in (hx, cx))
    function: Any = [aten.rnn_relu, aten.rnn_tanh, aten.lstm, aten.gru][mode]
    state = [hx, cx] if function is aten.lstm else hx
    options = state, weight, len(weight) == 4 * states, a["num_layers"], 0, True, a["bidirectional"]
    return function(input, torch.tensor(sizes), *options) if sizes else function(input, *options, a["batch_first"])


def combination(input: Tensor, coefficients: Tensor, self: Tensor | int = 0) -> Any:
    return self + torch.tensordot(coefficients, input, 1)


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": torch.clone,
    "relu": torch.relu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
}


def fused_linear(input: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, activation: str) -> Any:
    sums = functional.linear(input, weight, bias) + (0 if residual is None else residual)
    return ACTIVATIONS[activation](sums), sums


def fused_linear_backward(grad_output: Tensor, weight: Tensor, sums: Tensor, activation: str) -> Any:
    if activation == "relu":
        return aten.threshold_backward(grad_output @ weight, sums, 0)
    return aten.gelu_backward(grad_output @ weight, sums, approximate="none" if activation == "gelu" else "tanh")


def wide_mm(self: Tensor, mat2: Tensor) -> Any:
    a, b = (x.to(torch.promote_types(x.dtype, torch.float32)) for x in (self, mat2))
    return a @ b, a.sum(1), b.sum(0)


REFERENCES: dict[str, Callable[..., Any]] = {
    "add_norm": add_norm,
    "amax": partial(extreme, "max"),
    "amin": partial(extreme, "min"),
    "aminmax": lambda **arguments: (extreme("min", **arguments), extreme("max", **arguments)),
    "attention": attention,
    "attention_step": attention_step,
    "avg_pool1d": lambda divisor_override, **arguments: aten.avg_pool1d(**arguments),
    "batch_norm": batch_norm,
    "batch_norm_relu": batch_norm_relu,
    "cached_attention": partial(attention, causality=2),
    "clone": lambda self: self.clone(memory_format=torch.contiguous_format),
    "compute_linear_combination": combination,
    "compute_linear_combination_add": combination,
    "convolution_backward": partial(aten.convolution_backward, bias_sizes=None, output_mask=[True] * 3),
    "cross_entropy": cross_entropy,
    "embedding_bag_forward_only": lambda **arguments: aten._embedding_bag(**arguments)[0],
    "flash_attention": attention,
    "flash_attention_scaled": attention,
    "floor_divide": partial(aten.div, rounding_mode="floor"),
    "floor_divide_scalar": partial(aten.div, rounding_mode="floor"),
    "fused_convolution": fused_convolution,
    "fused_cross_entropy": cross_entropy,
    "fused_group_norm": aten.group_norm,
    "fused_layer_norm": aten.layer_norm,
    "fused_linear": fused_linear,
    "fused_linear_backward": fused_linear_backward,
    "geglu": geglu,
    "geglu_backward": backward_of(geglu),
    "instance_norm": partial(aten.instance_norm, cudnn_enabled=False),
    "linalg_lstsq": aten.linalg_lstsq,
    "log_sigmoid_backward": lambda grad_output, self, buffer: grad_output * torch.sigmoid(-self),
    "max_unpool1d": lambda self, indices, output_size: functional.max_unpool1d(
        self, indices, 2, output_size=output_size
    ),
    "miopen_batch_norm": batch_norm,
    "miopen_convolution": partial(convolution, False),
    "miopen_convolution_transpose": partial(convolution, True),
    "miopen_depthwise_convolution": partial(convolution, False),
    "miopen_rnn": recurrent,
    "mish_backward": backward_of(functional.mish),
    "mkldnn_convolution": partial(convolution, False),
    "mkldnn_max_pool2d": aten.max_pool2d,
    "mkldnn_max_pool3d": aten.max_pool3d,
    "mse_loss": loss(functional.mse_loss),
    "narrow_copy": aten.narrow,
    "native_batch_norm": batch_norm,
    "native_batch_norm_no_stats": batch_norm,
    "native_batch_norm_no_training": batch_norm,
    "native_group_norm": lambda **arguments: aten.native_group_norm(**arguments)[0],  # its statistics pass nothing back
    "prod": prod,
    "projection": projection,
    "relu_backward": lambda grad_output, output: aten.threshold_backward(grad_output, output, 0),
    "rnn": recurrent,
    "rotary_embedding": rotated,
    "rotary_embedding_backward": lambda sin, **arguments: rotated(sin=-sin, **arguments),
    "scaled_dot_product_attention": attention,
    "scaled_dot_product_attention_scaled": attention,
    "silu_backward": backward_of(functional.silu),
    "smooth_l1_loss": loss(functional.smooth_l1_loss),
    "soft_margin_loss": loss(soft_margin),
    "sort": partial(aten.sort, stable=True),
    "sparse_coo_tensor": torch.sparse_coo_tensor,
    "sum_of_squares": lambda tensors: sum(tensor.square().sum() for tensor in tensors),
    "swiglu": swiglu,
    "swiglu_backward": backward_of(swiglu),
    "to": lambda self, dtype, device=None: self.to(dtype),
    "trigamma": lambda self: self.polygamma(1),
    "values": aten.values,
    "wide_mm": wide_mm,
}
