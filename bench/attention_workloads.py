"""Attention and rotary embedding in BFloat16, on heads that interleave as those of a projection do."""

from typing import Any

from thx import Handle, Thx
from workload import Random, Workload

CAUSAL = 1
recorded: dict[str, Any] = {}  # PyTorch's forward pass for the workload in hand


def heads_of(batch: int, heads: int, length: int, size: int) -> Random:
    return Random([batch, length, heads, size], "bfloat16", -2, 2, order=(0, 2, 1, 3))


def peer(torch: Any, q: Any, k: Any, v: Any, mask: Any = None, causal: bool = False) -> Any:
    grouped = q.shape[1] != k.shape[1]
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, mask, is_causal=causal, enable_gqa=grouped)


def training(
    name: str, batch: int, heads: int, key_heads: int, length: int, size: int, causal: bool = True
) -> list[Workload]:
    """The gradient that is compared is that of the values, since at length 1 the others are 0."""
    scale, causality = size**-0.5, CAUSAL if causal else 0
    query, key = heads_of(batch, heads, length, size), heads_of(batch, key_heads, length, size)

    def backward(t: Thx, r: list[Handle], g: Handle, *qkv: Handle) -> None:
        if not t.c.THXTensor_type(r[3]):
            t.attention(r[3], r[4], *qkv, None, None, 0.0, causality, scale)
        t.attention_backward(r[1], r[2], r[0], None, g, r[3], r[4], *qkv, None, None, 0.0, causality, scale)

    def peer_backward(torch: Any, g: Any, *qkv: Any) -> Any:
        if recorded.get("gradient") is not g:
            with torch.enable_grad():
                q, k, v = (x.detach().requires_grad_() for x in qkv)
                recorded.update(gradient=g, leaves=(q, k, v), out=peer(torch, q, k, v, causal=causal))
        node = recorded["out"].grad_fn
        if node.name().startswith("ScaledDotProduct"):  # called outright, it spares the engine's cost
            return node(g)[2]
        return torch.autograd.grad(recorded["out"], recorded["leaves"], g, retain_graph=True)[2]

    rest: dict[str, Any] = {"memory_bound": False, "operations": batch * heads * length * length * size}
    return [
        Workload(
            f"attention {name}",
            [query, key, key],
            lambda t, r, *qkv: t.scaled_dot_product_attention(r[0], *qkv, None, 0.0, causal, True),
            lambda torch, q, k, v: peer(torch, q, k, v, causal=causal),
            **rest,
        ),
        Workload(f"attention backward {name}", [query, query, key, key], backward, peer_backward, **rest),
    ]


def decoding(name: str, batch: int, heads: int, key_heads: int, length: int, size: int) -> Workload:
    cache = Random([batch, key_heads, length, size], "bfloat16", -2, 2)
    return Workload(
        f"attention decode {name}",
        [heads_of(batch, heads, 1, size), cache, cache],
        lambda t, r, *qkv: t.cached_attention(r[0], *qkv),
        peer,
    )


def padded(batch: int, heads: int, length: int, size: int) -> Workload:
    x = heads_of(batch, heads, length, size)
    return Workload(
        f"attention masked {length}",
        [x, x, x, Random([batch, 1, 1, length], "bool", 0, 2)],
        lambda t, r, *given: t.scaled_dot_product_attention(r[0], *given, 0.0, False, False),
        peer,
        memory_bound=False,
        operations=batch * heads * length * length * size,
    )


def turned(torch: Any, x: Any, cos: Any, sin: Any) -> Any:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)


def workloads(n: int) -> list[Workload]:
    many, groups, table = max(n * n >> 22, 1), max(n // 1024, 1), Random([n, 64])
    return [
        *training("1", many, 12, 12, 1, 64),
        *training("16", 4 * many, 12, 12, 16, 64),
        *training("128", 4 * many, 12, 12, 128, 64),
        *training("1024", many, 12, 12, 1024, 64),
        *training("197, not causal", 2 * many, 12, 12, 197, 64, causal=False),
        *training("1500, not causal", 1, 6, 6, 1500, 64, causal=False),
        *training("n, grouped", 1, 4 * groups, groups, n, 128),
        padded(2 * many, 12, 512, 64),
        decoding("512, grouped", 1, 9, 3, 512, 64),
        decoding("n, grouped", 1, 32, 8, n, 128),
        decoding("batch, grouped", 2 * many, 32, 8, n // 2, 128),
        decoding("batch", many, 32, 32, n // 4, 128),
        Workload(
            "rotary_embedding",
            [heads_of(groups // 2 + 1, 32, n, 128), table, table],
            lambda t, r, *given: t.rotary_embedding(r[0], *given, False),
            turned,
        ),
    ]
