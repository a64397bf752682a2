# /// script
# dependencies = ["torch", "timm", "transformers==4.57.1"]
# ///
"""Compiled training steps on cuda:1 against eager ones. The arguments choose among the ways."""

import copy
import sys

import timm
import torch
import transformers
from torch import nn
from torch._inductor.utils import run_and_get_code
from torch.nn import functional
from torch.testing import assert_close

DEVICE = torch.device("cuda:1")


class Llama(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 64}
        heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
        config = transformers.LlamaConfig(num_hidden_layers=1, use_cache=False, **sizes, **heads)
        self.model = transformers.LlamaForCausalLM(config)

    def forward(self, tokens):
        return self.model(tokens).logits


def agrees(model, make_input, mark, steps=2, **options):
    eager = model.to(DEVICE)
    twin = copy.deepcopy(eager)
    compiled = torch.compile(twin, **options)

    def step(function, module, x):
        module.zero_grad()
        loss = function(x).logsumexp(-1).mean()
        loss.backward()
        return loss.item(), [one.grad.clone() for one in module.parameters()]

    for number in range(steps):
        x = make_input().to(DEVICE)
        if number == 0:
            got, code = run_and_get_code(step, compiled, twin, x)
            assert mark in "".join(code), f"the generated code has no {mark}"
        else:
            got = step(compiled, twin, x)
        assert_close(got, step(eager, eager, x), rtol=2e-2, atol=2e-3)


def mlp():
    return nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 16))


def rows():
    return torch.randn(16, 32)


def images():
    return torch.randn(4, 3, 64, 64)


def graph_trees():
    from torch._inductor.cudagraph_trees import get_manager

    agrees(mlp(), rows, "triton_", steps=4, mode="reduce-overhead")
    assert get_manager(1).roots, "nothing was captured"
    double = torch.compile(lambda x: x * 2, mode="reduce-overhead")
    results = [double(torch.full([4], number, device=DEVICE)) for number in range(4)]
    assert results[-1].tolist() == [6] * 4
    try:
        results[1].tolist()
    except RuntimeError as error:
        assert "overwritten by a subsequent run" in str(error)
    else:
        raise AssertionError("an output that was overwritten could be read")


def templates():
    options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
    agrees(mlp(), rows, "triton_tem_", options=options)


def own_kernel():
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.autotune([triton.Config({"SIZE": size}) for size in (16, 32)], key=[])
    @triton.jit
    def square(out, x, count, SIZE: tl.constexpr):  # noqa: N803
        at = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
        tl.store(out + at, tl.load(x + at, at < count) * tl.load(x + at, at < count), at < count)

    def function(x):
        out = torch.empty_like(x)
        square[lambda chosen: (triton.cdiv(x.numel(), chosen["SIZE"]),)](out, x + 1, x.numel())
        return out.sum(0)

    x = torch.randn(5, 9, device=DEVICE)
    assert_close(torch.compile(function, fullgraph=True)(x), ((x + 1) ** 2).sum(0))


def flex():
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    qkv = [torch.randn(1, 2, 192, 16, device=DEVICE, requires_grad=True) for _ in range(3)]
    mask = create_block_mask(lambda b, h, q, k: q >= k, None, None, 192, 192, device=DEVICE)
    results = (
        torch.compile(flex_attention)(*qkv, block_mask=mask),
        functional.scaled_dot_product_attention(*qkv, is_causal=True),
    )
    got, wanted = ([one, torch.autograd.grad(one.square().sum(), qkv)] for one in results)
    assert_close(got, wanted, rtol=1e-3, atol=1e-3)


WAYS = {
    "resnet": lambda: agrees(timm.create_model("resnet10t", num_classes=8), images, "triton_"),
    "vit": lambda: agrees(
        timm.models.VisionTransformer(64, 16, num_classes=8, embed_dim=32, depth=2, num_heads=2),
        images,
        "triton_",
    ),
    "llama": lambda: agrees(Llama(), lambda: torch.randint(50, (2, 12)), "triton_"),
    "reduce-overhead": graph_trees,
    "max-autotune": templates,
    "own-kernel": own_kernel,
    "flex-attention": flex,
}

for name in sys.argv[1:]:
    torch.manual_seed(0)
    WAYS[name]()
    print(f"agrees: {name}")
