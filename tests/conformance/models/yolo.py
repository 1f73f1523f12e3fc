"""Detectors with the layers and the box decoding of YOLOv5n and YOLOv8n, the commonest in apps."""

import torch
from torch import Tensor, nn

CLASSES = 80
STRIDES = (8, 16, 32)
WIDTHS = (64, 128, 256)


def unit(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, eps=1e-3), nn.SiLU(inplace=True))


class Bottleneck(nn.Module):
    def __init__(self, width: int, first_size: int, adds: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(unit(width, width, first_size), unit(width, width, 3))
        self.adds = adds

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x) if self.adds else self.body(x)


class TwoPathStage(nn.Module):
    """Version 5's stage: half the channels go round the bottlenecks."""

    def __init__(self, inputs: int, outputs: int, depth: int, adds: bool) -> None:
        super().__init__()
        half = outputs // 2
        bottlenecks = (Bottleneck(half, 1, adds) for _ in range(depth))
        self.deep = nn.Sequential(unit(inputs, half), *bottlenecks)
        self.shallow = unit(inputs, half)
        self.merge = unit(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.deep(x), self.shallow(x)], 1))


class GatheringStage(nn.Module):
    """Version 8's stage: every bottleneck's output reaches the merge."""

    def __init__(self, inputs: int, outputs: int, depth: int, adds: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.widen = unit(inputs, outputs)
        self.bottlenecks = nn.ModuleList(Bottleneck(half, 3, adds) for _ in range(depth))
        self.merge = unit((2 + depth) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.widen(x).chunk(2, 1))
        for bottleneck in self.bottlenecks:
            parts.append(bottleneck(parts[-1]))
        return self.merge(torch.cat(parts, 1))


class PoolingPyramid(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.merge = unit(width, width // 2), unit(2 * width, width)
        self.pool = nn.MaxPool2d(5, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.narrow(x)]
        for _ in range(3):
            levels.append(self.pool(levels[-1]))
        return self.merge(torch.cat(levels, 1))


class Features(nn.Module):
    """The backbone, then a path down the pyramid and one back up."""

    def __init__(self, stage: type[nn.Module], stem_size: int, depths: tuple[int, ...]) -> None:
        super().__init__()

        def level(width: int, depth: int) -> nn.Module:
            return nn.Sequential(unit(width // 2, width, 3, 2), stage(width, width, depth, True))

        self.fine = nn.Sequential(unit(3, 16, stem_size, 2), level(32, 1), level(64, depths[0]))
        self.middle = level(128, depths[1])
        self.coarse = nn.Sequential(level(256, 1), PoolingPyramid(256))
        self.enlarge = nn.Upsample(scale_factor=2.0)
        self.down_to_middle, self.down_to_fine = stage(384, 128, 1, False), stage(192, 64, 1, False)
        self.shrink_fine, self.shrink_middle = unit(64, 64, 3, 2), unit(128, 128, 3, 2)
        self.up_to_middle, self.up_to_coarse = stage(192, 128, 1, False), stage(384, 256, 1, False)

    def forward(self, image: Tensor) -> list[Tensor]:
        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.down_to_middle(torch.cat([self.enlarge(coarse), middle], 1))
        fine = self.down_to_fine(torch.cat([self.enlarge(middle), fine], 1))
        middle = self.up_to_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.up_to_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return [fine, middle, coarse]


def cell_corners(features: Tensor) -> Tensor:
    """[height, width, 2]: the x and y of each cell."""
    rows, columns = (torch.arange(size, dtype=features.dtype) for size in features.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return torch.stack([x, y], -1)


class AnchoredDetector(nn.Module):
    """Gives [N, boxes, 85] and the raw maps, as version 5 does."""

    def __init__(self) -> None:
        super().__init__()
        self.features = Features(TwoPathStage, 6, (2, 3))
        self.heads = nn.ModuleList(nn.Conv2d(width, 3 * (CLASSES + 5), 1) for width in WIDTHS)
        self.register_buffer("anchors", torch.empty(3, 1, 3, 1, 1, 2).uniform_(1, 8))

    def forward(self, image: Tensor) -> tuple[Tensor, list[Tensor]]:
        boxes, maps = [], []
        for level, features in enumerate(self.features(image)):
            batch, _, height, width = features.shape
            raw = self.heads[level](features).view(batch, 3, CLASSES + 5, height, width)
            maps.append(raw.permute(0, 1, 3, 4, 2).contiguous())
            cells = maps[-1].sigmoid()
            cells[..., :2] = (cells[..., :2] * 2 - 0.5 + cell_corners(features)) * STRIDES[level]
            cells[..., 2:4] = (cells[..., 2:4] * 2) ** 2 * self.anchors[level] * STRIDES[level]
            boxes.append(cells.view(batch, -1, CLASSES + 5))
        return torch.cat(boxes, 1), maps


class AnchorFreeDetector(nn.Module):
    """Gives [N, 84, cells], as version 8 does: each side of a box is the mean of 16 bins."""

    def __init__(self) -> None:
        super().__init__()

        def heads(outputs: int) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(
                    unit(width, outputs, 3),
                    unit(outputs, outputs, 3),
                    nn.Conv2d(outputs, outputs, 1),
                )
                for width in WIDTHS
            )

        self.features = Features(GatheringStage, 3, (2, 2))
        self.box_heads, self.class_heads = heads(64), heads(CLASSES)
        self.register_buffer("bins", torch.arange(16.0).view(1, 16, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        raw, centres, strides = [], [], []
        for level, features in enumerate(self.features(image)):
            both = [self.box_heads[level](features), self.class_heads[level](features)]
            raw.append(torch.cat(both, 1).flatten(2))
            centres.append(cell_corners(features).view(-1, 2) + 0.5)
            strides.append(torch.full((centres[-1].shape[0], 1), STRIDES[level], dtype=image.dtype))
        binned, scores = torch.cat(raw, 2).split((64, CLASSES), 1)
        batch, _, cells = binned.shape
        chances = binned.view(batch, 4, 16, cells).transpose(2, 1).softmax(1)
        before, after = torch.conv2d(chances, self.bins).view(batch, 4, cells).chunk(2, 1)
        centre = torch.cat(centres).t().unsqueeze(0)
        low, high = centre - before, centre + after
        boxes = torch.cat([(low + high) / 2, high - low], 1) * torch.cat(strides).t()
        return torch.cat([boxes, scores.sigmoid()], 1)
