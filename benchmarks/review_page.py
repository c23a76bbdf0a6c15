"""Times `review` on 1,000 candidates, alone and among a million rows, and then the page in Chromium.

The candidates are simulated .pfd files of about 1 MB in the page cache, and the other rows name no file.
The last case has panels as large as the page keeps, which makes the largest page.
"""

import dataclasses
import functools
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from helpers.timing import parser_for, save_results, seconds, time_side_by_side
from playwright.sync_api import sync_playwright

from pulsar_jax.simulation.files import write_survey
from pulsar_jax.tables.layouts import write_scores
from pulsar_jax.tables.marking import mark
from pulsar_jax.tables.reading import read_scores
from pulsar_jax.tables.scores import Scores, constant_column

_CANDIDATES = 1000
_KEY_PRESSES = 200
# Reading a pixel back makes the canvases finish drawing, and asking for a size finishes the layout.
_TIME_A_LABEL = """async () => {
  await new Promise(requestAnimationFrame);
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "2", bubbles: true }));
  for (const canvas of document.querySelectorAll("canvas")) canvas.getContext("2d").getImageData(0, 0, 1, 1);
  document.body.offsetHeight;
  return performance.now() - start;
}"""


def run(command: str, *arguments: object) -> None:
    program = [sys.executable, "-m", f"pulsar_jax.{command}"]
    subprocess.run([*program, *map(str, arguments)], check=True, stderr=subprocess.DEVNULL)


def write_large_panels(directory: Path) -> None:
    directory.mkdir()
    rng, band = np.random.default_rng(0), np.linspace(1200, 1600, 64)
    for index in range(_CANDIDATES):
        time_phase, freq_phase = rng.standard_normal((2, 64, 128), np.float32)
        facts = {"freqs_mhz": band, "period_s": rng.uniform(0.002, 2), "dm": rng.uniform(0, 500)}
        np.savez(directory / f"{index}.npz", time_phase=time_phase, freq_phase=freq_phase, **facts)


def bury(scores: Path, output: Path, rows: int) -> None:
    """Adds rows that rank below every real one, with all the columns that `score` fills."""
    real, rng, extra = read_scores([str(scores)]), np.random.default_rng(0), rows - _CANDIDATES
    paths = [f"pointing{n // 10_000:04}/beam{n // 500 % 20:02}/candidate_{n:07}.pfd" for n in range(extra)]
    limits = {"snr": (3, 12), "duty_cycle": (0.01, 0.5), "logit": (-900, -800)}
    limits |= {"ra_deg": (0, 360), "dec_deg": (-90, 90)}
    buried = Scores.of(
        path=paths,
        score=np.zeros(extra),
        period_ms=10 ** rng.uniform(0, 4, extra),
        dm=10 ** rng.uniform(0, 3, extra),
        model=constant_column(real.model[0], extra),
        **{name: rng.uniform(*limit, extra) for name, limit in limits.items()},
    )
    with output.open("w") as file:
        write_scores(mark(Scores.concatenate([real, buried]), None), file)


def time_browser(page_file: Path) -> dict[str, float]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        opening = seconds(functools.partial(page.goto, page_file.as_uri()))
        times = [page.evaluate(_TIME_A_LABEL) for _ in range(_KEY_PRESSES)]
        if not page.inner_text("#progress-text").startswith(f"{_KEY_PRESSES} of"):
            raise SystemExit("the keys labelled nothing")
    return {"open_s": opening, "label_ms": statistics.median(times), "label_ms_99": np.percentile(times, 99)}


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        write_survey(scratch / "pfd", _CANDIDATES, seed=0, pulsar_fraction=0.5)
        write_large_panels(scratch / "large")
        for name in ("pfd", "large"):
            run("score", scratch / name, f"--output={scratch / name}.csv")
        bury(scratch / "pfd.csv", scratch / "buried.csv", flags.rows)
        cases = {
            "1,000 rows": ("pfd.csv", "best"),
            f"{flags.rows:,} rows": ("buried.csv", "best"),
            "100 informative of 1,000": ("pfd.csv", "informative"),
            "largest panels": ("large.csv", "best"),
        }
        pages = {name: scratch / f"{number}.html" for number, name in enumerate(cases)}
        builds = {
            name: functools.partial(
                run, "review", scratch / file, f"--pick={pick}", f"--output={pages[name]}"
            )
            for name, (file, pick) in cases.items()
        }
        results = {}
        for name, timing in time_side_by_side(builds, flags.repeats).items():
            megabytes = pages[name].stat().st_size / 1e6
            spread = f"{timing.fastest:.1f} to {timing.slowest:.1f}"
            print(f"{name}: {timing.median:.1f} s ({spread}), {megabytes:.1f} MB")
            results[name] = {**dataclasses.asdict(timing), "megabytes": megabytes}
        results["browser"] = browser = time_browser(pages["largest panels"])
        print(
            "the largest page opens in {open_s:.1f} s, and a label takes {label_ms:.0f} ms "
            "(99th percentile {label_ms_99:.0f})".format(**browser)
        )
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
