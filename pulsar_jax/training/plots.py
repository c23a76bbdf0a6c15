"""A workdir's pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pulsar_jax.runtime.files import save_figure


def save_learning_curves(history: Sequence[Mapping[str, Any]], path: Path) -> None:
    names = list(history[0]["networks"])
    figure = Figure(figsize=(1 + 3.2 * len(names), 5.5))
    grid = figure.subplots(2, len(names), sharex=True, squeeze=False)
    for name, losses, accuracy in zip(names, *grid, strict=True):
        records = [record for record in history if name in record["networks"]]  # it may have stopped early
        epochs = [record["epoch"] for record in records]
        for figure_name in history[0]["networks"][name]:
            axes = losses if figure_name.endswith("_loss") else accuracy
            values = [record["networks"][name][figure_name] for record in records]
            axes.plot(
                epochs, values, ".-", markersize=3, linewidth=1, label=figure_name.removesuffix("_loss")
            )
        losses.set_title(name)
        accuracy.set_xlabel("epoch")
    grid[0, 0].set_ylabel("loss")
    grid[0, 0].legend(fontsize="small")
    grid[1, 0].set_ylabel("balanced validation accuracy")
    save_figure(figure, path)


def save_samples(samples: Mapping[str, np.ndarray], path: Path) -> None:
    """One row of generated views for each network."""
    columns = max(map(len, samples.values()))
    figure = Figure(figsize=(1.5 * columns, 1.5 * len(samples)))
    axes = figure.add_axes((0.1, 0.02, 0.89, 0.96), xlim=(0, columns), ylim=(len(samples), 0), xticks=[])
    axes.set_yticks(np.arange(len(samples)) + 0.5, list(samples))
    for row, views in enumerate(samples.values()):
        for column, view in enumerate(views):
            if view.ndim == 1:
                axes.plot(
                    column + np.linspace(0.05, 0.95, len(view)), row + 0.5 - 0.42 * view, "k", linewidth=0.8
                )
            else:
                extent = (column + 0.05, column + 0.95, row + 0.95, row + 0.05)
                axes.imshow(
                    view, cmap="gray_r", vmin=-1, vmax=1, origin="lower", extent=extent, aspect="auto"
                )
    save_figure(figure, path)
