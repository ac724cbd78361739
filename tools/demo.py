"""Writes the study that the README serves: `python -m tools.demo examples/demo`.

A small network learns to tell two spirals apart. Each configuration logs in another way.
"""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import yaml
from PIL import Image

EPOCHS, SEEDS, PICTURE_EVERY = 40, (0, 1, 2), 10
CONFIGURATIONS = {
    "csv": {"lr": 0.1, "width": 32},
    "json": {"lr": 0.03, "width": 32},
    "hdf5": {"lr": 0.1, "width": 8},
    "console": {"lr": 0.03, "width": 8},
}
Row = dict[str, float]


def spirals(random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    labels, radii = random.integers(2, size=count), random.uniform(0.2, 2, count)
    angles = 2.5 * radii + np.pi * labels
    points = radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return points + random.normal(0, 0.15, points.shape), labels


class Network:
    """One hidden layer, trained by SGD with momentum."""

    def __init__(self, random: np.random.Generator, width: int) -> None:
        shapes = [(2, width), (width,), (width,)]
        self.weights = [random.normal(0, 0.5, shape) for shape in shapes]
        self.velocities = [np.zeros(shape) for shape in shapes]

    def forward(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = np.tanh(points @ self.weights[0] + self.weights[1])
        return hidden, 1 / (1 + np.exp(-hidden @ self.weights[2]))

    def step(self, points: np.ndarray, labels: np.ndarray, lr: float) -> None:
        hidden, chances = self.forward(points)
        errors = (chances - labels) / len(labels)
        inner = np.outer(errors, self.weights[2]) * (1 - hidden**2)
        for at, gradient in enumerate([points.T @ inner, inner.sum(0), hidden.T @ errors]):
            self.velocities[at] = 0.9 * self.velocities[at] - lr * gradient
            self.weights[at] += self.velocities[at]

    def score(self, points: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
        right = np.abs(1 - labels - self.forward(points)[1])
        return round(float(-np.log(right).mean()), 4), round(float((right > 0.5).mean()), 4)

    def picture(self) -> Image.Image:
        axis = np.linspace(-2.2, 2.2, 96)
        chances = self.forward(np.stack(np.meshgrid(axis, axis), -1))[1][..., None]
        colors = chances * [255, 112, 67] + (1 - chances) * [66, 80, 102]
        return Image.fromarray(colors.astype(np.uint8)).quantize(16)


def train(folder: Path, seed: int, lr: float, width: int) -> Iterator[Row]:
    random = np.random.default_rng(seed)
    training, validation = spirals(random, 256), spirals(random, 256)
    network = Network(random, width)
    for epoch in range(1, EPOCHS + 1):
        for batch in random.permutation(256).reshape(-1, 32):
            network.step(training[0][batch], training[1][batch], lr)
        if epoch % PICTURE_EVERY == 0:
            network.picture().save(folder / f"plots/boundary_epoch_{epoch}.png")
        scores = (*network.score(*training), *network.score(*validation))
        names = ("loss", "accuracy", "val_loss", "val_accuracy")
        yield {"epoch": epoch, **dict(zip(names, scores, strict=True))}


def write_log(kind: str, folder: Path, rows: list[Row]) -> None:
    if kind == "csv":
        with open(folder / "metrics.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
    elif kind == "json":
        (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif kind == "hdf5":
        with h5py.File(folder / "metrics.h5", "w") as arrays:
            arrays.update({name: [row[name] for row in rows] for name in rows[0]})
    else:
        line = (
            "Epoch {epoch}/{epochs} - loss: {loss:.4f} - accuracy: {accuracy:.4f}"
            " - val_loss: {val_loss:.4f} - val_accuracy: {val_accuracy:.4f}\n"
        )
        (folder / "training.log").write_text("".join(line.format(epochs=EPOCHS, **r) for r in rows))


def main(out: Path) -> None:
    for kind, hparams in CONFIGURATIONS.items():
        for seed in SEEDS:
            folder = out / kind / f"seed{seed}"
            (folder / "plots").mkdir(parents=True, exist_ok=True)
            (folder / "hparams.yaml").write_text(yaml.safe_dump({**hparams, "seed": seed}))
            write_log(kind, folder, list(train(folder, seed, **hparams)))
    (out / "tb-multiformat.toml").write_text('group_over = ["seed"]\n')


if __name__ == "__main__":
    main(Path(sys.argv[1]))
