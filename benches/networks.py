"""The peers' networks in PyTorch: Protovox's encoder with its own weights, and the paper's."""

import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MODEL = Path(__file__).parents[1] / "models/protovox.safetensors"
# Along z, y and x. Each level has the voxels that it folds, and its kernels on the way down and up.
POINT, SLICE, CUBE = (1, 1, 1), (1, 3, 3), (3, 3, 3)
LEVELS = [
    ((1, 2, 2), [CUBE], [SLICE]),
    ((1, 2, 2), [POINT, SLICE], [SLICE]),
    ((2, 2, 2), [POINT, CUBE], [SLICE]),
    ((2, 2, 2), [POINT, CUBE], []),
]
KERNELS = [
    *(kernel for _, down, _ in LEVELS for kernel in down),
    *(kernel for *_, up in LEVELS[-2::-1] for kernel in [POINT, *up]),
    POINT,
]


def shipped_layers() -> list[Tensor]:
    file = MODEL.read_bytes()
    start = 8 + int.from_bytes(file[:8], "little")
    tensors = sorted((name, entry) for name, entry in json.loads(file[8:start]).items() if name.startswith("encoder."))
    values = (
        np.frombuffer(file[start:][slice(*one["data_offsets"])], "<f2").reshape(one["shape"]) for _, one in tensors
    )
    return [torch.tensor(one.astype("f4")) for one in values]


class Encoder(nn.Module):
    """Maps [z, y, x, 2] to [z, y / 2, x / 2, 32].

    With `by_slice` it is made of 2D convolutions alone, which some runtimes do much faster than 3D ones.
    """

    def __init__(self, by_slice: bool) -> None:
        super().__init__()
        self.by_slice, self.weights, self.biases = by_slice, nn.ParameterList(), nn.ParameterList()
        for layer, kernel in zip(shipped_layers(), KERNELS, strict=True):
            taps = layer[:-1].reshape(*kernel, -1, layer.shape[1])
            weight = taps.permute(4, 0, 3, 1, 2).flatten(1, 2) if by_slice else taps.permute(4, 3, 0, 1, 2)
            self.weights.append(weight.contiguous())
            self.biases.append(layer[-1].clone())

    def convolve(self, x: Tensor, number: int) -> Tensor:
        weight, bias, padding = self.weights[number], self.biases[number], [taps // 2 for taps in KERNELS[number]]
        if not self.by_slice:
            return functional.conv3d(x.permute(3, 0, 1, 2)[None], weight, bias, 1, padding)[0].permute(1, 2, 3, 0)
        if padding[0]:
            padded = functional.pad(x, (0, 0, 0, 0, 0, 0, 1, 1))
            x = torch.cat([padded[:-2], x, padded[2:]], 3)
        return functional.conv2d(x.permute(0, 3, 1, 2), weight, bias, 1, padding[1:]).permute(0, 2, 3, 1)

    def forward(self, x: Tensor) -> Tensor:
        numbers, skips = iter(range(len(KERNELS))), []
        for (bz, by, bx), down, _ in LEVELS:
            nz, ny, nx = int(x.shape[0]) // bz, int(x.shape[1]) // by, int(x.shape[2]) // bx
            x = x.reshape(nz, bz, ny, by, nx, -1).permute(0, 2, 4, 1, 3, 5).reshape(nz, ny, nx, -1)
            for _ in down:
                x = self.convolve(x, next(numbers)).relu()
            skips.append(x)
        for (*_, up), ((bz, by, _), *_), skip in zip(LEVELS[-2::-1], LEVELS[:0:-1], skips[-2::-1], strict=True):
            x = self.convolve(x, next(numbers)).reshape(*map(int, x.shape[:3]), bz, by, -1)
            x = x.permute(0, 3, 1, 4, 2, 5).reshape(*map(int, skip.shape)) + skip
            for _ in up:
                x = self.convolve(x, next(numbers)).relu()
        return self.convolve(x, next(numbers))


class Bottleneck(nn.Module):
    """With its batch normalisation folded in, as it would be for inference."""

    def __init__(self, inputs: int, width: int, stride: tuple[int, int, int]) -> None:
        super().__init__()
        grouped = nn.Conv3d(width, width, 3, stride, 1, groups=32)
        self.body = nn.Sequential(
            nn.Conv3d(inputs, width, 1), nn.ReLU(), grouped, nn.ReLU(), nn.Conv3d(width, 2 * width, 1)
        )
        self.shortcut = nn.Conv3d(inputs, 2 * width, 1, stride) if inputs != 2 * width else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + self.shortcut(x)).relu()


def resnext_101() -> nn.Module:
    """3D ResNeXt-101 with random weights. Its features are an eighth of a slice's side, and keep every slice."""
    layers, inputs = [nn.Conv3d(3, 64, 7, (1, 2, 2), 3), nn.ReLU(), nn.MaxPool3d(3, (1, 2, 2), 1)], 64
    for width, blocks, stride in ((128, 3, POINT), (256, 4, (1, 2, 2)), (512, 23, POINT), (1024, 3, POINT)):
        for block in range(blocks):
            layers.append(Bottleneck(inputs, width, POINT if block else stride))
            inputs = 2 * width
    return nn.Sequential(*layers)
