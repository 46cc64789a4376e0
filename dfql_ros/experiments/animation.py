"""The README's animation: `python -m dfql_ros.experiments.animation FILE.gif`."""

import argparse
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from dfql_ros.experiments.records import record_of
from dfql_ros.fuzzy.explanation import firings
from dfql_ros.inspection.drawings import circle
from dfql_ros.training.config import resolve
from dfql_ros.training.robot_env import RobotEnv
from dfql_ros.training.run import Run

#: The steps between frames: the clumsy start, a fast wind forward, and a lap at the end.
PACE = (4,) * 55 + (80,) * 45 + (4,) * 60
TRAIL_STEPS, FRAME_MS = 240, 70
INK, FAINT, FLOOR = "#20262e", "#667080", "#f3f1ec"
BLUE, ORANGE, RED = "#2166d1", "#d9600f", "#c62f3e"


def frames(run: Run, pace: Sequence[int]) -> Iterator[Image.Image]:
    scene = record_of(run.controller()).scene
    assert scene and isinstance(run.env, RobotEnv)
    pilot = run.env.pilot
    figure = Figure((7.2, 3.4), dpi=100)
    canvas = FigureCanvasAgg(figure)
    floor = figure.add_axes((0.0, 0.02, 0.54, 0.96), aspect="equal")
    floor.axis("off")
    for polygon in scene.polygons:
        floor.fill(polygon.real, polygon.imag, facecolor=FLOOR, edgecolor=INK, linewidth=2)
    walls, margin = scene.polygons[0], scene.radius / 2
    floor.set_xlim(walls.real.min() - margin, walls.real.max() + margin)
    floor.set_ylim(walls.imag.min() - margin, walls.imag.max() + margin)
    (trail,) = floor.plot([], [], color=BLUE, linewidth=1.2, alpha=0.55)
    (marks,) = floor.plot([], [], "x", color=RED, markeredgewidth=2)
    (rays,) = floor.plot([], [], color=ORANGE, linewidth=2)
    (body,) = floor.fill([0], [0], color=BLUE, zorder=3)
    (nose,) = floor.plot([], [], color="white", linewidth=2, zorder=4)

    minutes = pilot.period / 60
    chart = figure.add_axes((0.6, 0.14, 0.37, 0.24), xlim=(0, sum(pace) * minutes))
    chart.spines[["top", "right"]].set_visible(False)
    chart.tick_params(labelsize=8, colors=FAINT)
    chart.set_xlabel("minutes of robot time", size=8, color=FAINT, labelpad=1)
    (curve,) = chart.plot([], [], color=RED, drawstyle="steps-post")
    clock = figure.text(0.56, 0.89, "", size=14, weight="bold", color=INK)
    heading = figure.text(0.56, 0.81, "", size=9, color=FAINT)
    premise = figure.text(0.56, 0.78, "", size=10, va="top", family="monospace", color=INK)
    action = figure.text(0.56, 0.5, "", size=10, weight="bold", family="monospace", color=ORANGE)
    count = figure.text(0.56, 0.42, "", size=9, color=FAINT)

    failures: list[tuple[int, complex]] = []
    for steps in pace:
        for _ in run.stepping(steps):
            if run.result.failed and run.result.motion:
                failures.append((run.log.steps, complex(*run.result.motion[:2])))
        now, poses = run.log.steps, run.log.trail.rows()[-TRAIL_STEPS:]
        position = complex(*poses[-1, :2])
        proximity = pilot.senses.proximity
        starts, ends = scene.rays(poses[-1].tolist(), proximity.tolist())
        lines = np.column_stack([starts, ends, starts * np.nan])[proximity > 0].ravel()
        recent = np.array([at for step, at in failures if step > now - TRAIL_STEPS], complex)
        pointer = position + np.array([0, scene.radius]) * np.exp(1j * poses[-1, 2])
        for artist, points in ((rays, lines), (marks, recent), (nose, pointer)):
            artist.set_data(points.real, points.imag)
        trail.set_data(poses[:, 0], poses[:, 1])
        body.set_xy(circle(position, scene.radius).view(float).reshape(-1, 2))

        times = np.array([0, *(step for step, _ in failures), now]) * minutes
        curve.set_data(times, np.arange(len(times)).clip(0, len(failures)))
        chart.set_ylim(0, 20 * (len(failures) // 20 + 1))
        count.set_text(f"failures so far: {len(failures)}")
        record, seconds = record_of(run.controller()), round(now * pilot.period)
        clock.set_text(f"Learning for {seconds // 60}:{seconds % 60:02}" + "  »»" * (steps > 10))
        if record.rule_base.rules:
            rule = firings(record.wording, run.result.observation, 1)[0].rule
            heading.set_text(f"rules: {len(record.rule_base)}; the strongest now:")
            premise.set_text(record.wording.premise(rule).replace(" AND ", "\nAND "))
            action.set_text(textwrap.fill(record.wording.conclusion(rule), 36, max_lines=2))
        canvas.draw()  # type: ignore[no-untyped-call]
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3].copy())  # type: ignore[no-untyped-call]


def animate(path: Path, seed: int = 0, pace: Sequence[int] = PACE) -> None:
    """Write a GIF of a simulated Khepera that learns wall following from no rules at all."""
    with Run(resolve({"prior": "none", "seed": seed})) as run:
        pictures = list(frames(run, pace))
    # With one palette, a frame stores only what has changed.
    palette = pictures[len(pictures) // 2].quantize(48)
    undithered = getattr(Image, "Dither", Image).NONE  # Ubuntu 22.04's Pillow has no Dither
    first, *rest = (one.quantize(palette=palette, dither=undithered) for one in pictures)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=FRAME_MS, loop=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=animate.__doc__)
    parser.add_argument("file", type=Path, metavar="FILE.gif")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    animate(arguments.file, arguments.seed)
