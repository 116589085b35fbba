"""Times the native peers for `make bench`. Usage: peers.py FOLDER [WORK...]

The folder holds what benches/native.rs left there, with its output in native.json. This prints seconds as JSON, and
leaves the encoder there as ONNX. Where a work can be written in more than one way, the fastest counts.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from networks import Encoder, resnext_101
from skimage.segmentation import felzenszwalb
from torch import Tensor
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

FOLDER = Path(sys.argv[1])
NATIVE = json.loads((FOLDER / "native.json").read_text())


def median(runs: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def array(name: str, *shape: int) -> Tensor:
    return torch.from_numpy(np.fromfile(FOLDER / f"{name}.f32", "f4").reshape(shape))


def supervoxels() -> float:
    slices, least = array("slices", 36, 256, 256).numpy(), NATIVE["supervoxels"]["least"]
    # A slice of a supervoxel of that size.
    return median(3, lambda: [felzenszwalb(one, 1, 0, round(least ** (2 / 3)), channel_axis=None) for one in slices])


@torch.inference_mode()
def head() -> dict[str, float]:
    """From features, masks and supervoxels to labels. All cosines are one matrix product."""
    (own, other), labels, threshold = (NATIVE["head"][key] for key in ("shapes", "labels", "threshold"))
    example, scan = array("example", *own[::-1], 32), array("scan", *other[::-1], 32)
    masks, ids = array("masks", len(labels), -1), array("supervoxels", -1).long()

    def upsampled(features: Tensor) -> Tensor:
        finer = functional.interpolate(features.permute(0, 3, 1, 2), scale_factor=2, mode="bilinear")
        return finer.permute(0, 2, 3, 1).reshape(-1, 32)

    def predict(features: Tensor, prototypes: Tensor) -> Tensor:
        scores = -20 * functional.normalize(prototypes, dim=-1) @ functional.normalize(features, dim=1).T
        classes = 1 - torch.sigmoid((scores - threshold) / 2)
        classes = torch.cat([1 - classes.amax(-2, keepdim=True), classes], -2)
        return classes / classes.sum(-2, keepdim=True)

    def work() -> Tensor:
        support, query = upsampled(example), upsampled(scan)
        members = [(support[mask > 0], mask[mask > 0]) for mask in masks]
        draws = torch.stack([((torch.rand(10, len(mask)) < 0.5) * mask) @ inside for inside, mask in members], 1)
        mean = predict(query, draws).mean(0)
        beta = 1 - (torch.special.entr(mean).sum(0) / np.log(2)).clamp(max=1)[:, None]
        means = torch.zeros(int(ids.max()) + 1, 32).index_add_(0, ids, query) / torch.bincount(ids)[:, None]
        prototypes = torch.stack([mask @ inside for inside, mask in members])
        return predict(torch.lerp(means[ids], query, beta), prototypes).max(0).indices

    found, ours = torch.tensor([0, *labels])[work()], array("prediction", -1)
    return {"seconds": median(3, work), "agreement": float((found == ours)[(found > 0) | (ours > 0)].float().mean())}


def training() -> float:
    """One step on two given views with ten classes: both passes, ADNet's loss, and Muon."""
    views, masks = torch.randn(2, 12, 96, 96, 2), (torch.rand(2, 10, 12 * 48 * 48) < 0.02).float()

    def log_odds(own: Tensor, example: Tensor, scan: Tensor) -> Tensor:
        return 10 * functional.normalize(own @ example, dim=1) @ functional.normalize(scan, dim=1).T - 9

    def step(net: Encoder, momenta: list[Tensor]) -> None:
        support, query = (functional.normalize(net(view).reshape(-1, 32), dim=1) for view in views)
        forward = log_odds(masks[0], support, query)
        loss = functional.binary_cross_entropy_with_logits(forward, masks[1], 0.1 + 0.9 * masks[1])
        loss += functional.binary_cross_entropy_with_logits(log_odds((forward > 0).float(), query, support), masks[0])
        net.zero_grad()
        loss.backward()
        with torch.no_grad():
            for weight, bias, momentum in zip(net.weights, net.biases, momenta, strict=True):
                x = weight.grad.add(momentum.mul_(0.93).add_(weight.grad), alpha=0.93).flatten(1)
                x = x / (x.norm() + 1e-7)
                for _ in range(5):
                    gram = x @ x.T
                    x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
                weight -= 1e-5 * x.reshape(weight.shape)
                bias -= 1e-5 * bias.grad

    nets = [(net, [torch.zeros_like(weight) for weight in net.weights]) for net in (Encoder(False), Encoder(True))]
    return min(median(9, lambda pair=pair: step(*pair)) for pair in nets)


@torch.inference_mode()
def resnext() -> dict[str, float]:
    """One volume is timed once, after a small one, and counts for both."""
    net, volume = resnext_101().to(memory_format=torch.channels_last_3d), torch.randn(1, 3, 36, 256, 256)
    with FlopCounterMode(display=False) as counter:
        net(volume[:, :, :1])
    start = time.perf_counter()
    net(volume)
    return {"seconds": 2 * (time.perf_counter() - start), "tflop": 72 * counter.get_total_flops() / 1e12}


def onnx() -> dict[str, object]:
    nx, ny, nz = NATIVE["head"]["shapes"][1]
    values = torch.randn(nz, 2 * ny, 2 * nx, 2, generator=torch.Generator().manual_seed(0))
    values.numpy().tofile(FOLDER / "input.f32")
    for name, by_slice in (("3d", False), ("2d", True)):
        torch.onnx.export(
            Encoder(by_slice), (values,), FOLDER / f"{name}.onnx", input_names=["x"], output_names=["y"], dynamo=False
        )
    with FlopCounterMode(display=False) as counter:
        Encoder(False)(values)
    return {"shape": [2 * nx, 2 * ny, nz], "gflop": counter.get_total_flops() / 1e9}


WORKS = {work.__name__: work for work in (supervoxels, head, training, onnx, resnext)}
print(json.dumps({name: WORKS[name]() for name in sys.argv[2:] or WORKS} | {"torch": torch.__version__}))
