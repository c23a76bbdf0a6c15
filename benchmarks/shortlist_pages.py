"""Times `shortlist` on 100 pages, from the start of its process, and the explanation of 5,000 files.

The candidates are simulated .pfd files in the page cache.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from helpers.timing import parser_for, save_results, time_side_by_side

import pulsar_jax

_FILES, _PAGES, _EXPLAINED = 250, 100, 5000


def run(command: str, *arguments: object) -> None:
    program = [sys.executable, "-m", f"pulsar_jax.{command}"]
    subprocess.run([*program, *map(str, arguments)], check=True, stderr=subprocess.DEVNULL)


def main() -> None:
    flags = parser_for(__file__, __doc__).parse_args()
    with tempfile.TemporaryDirectory() as directory:
        survey, scores, output = (Path(directory, name) for name in ("survey", "scores.csv", "shortlist"))
        run("simulate", f"--output={survey}", f"--count={_FILES}")
        run("score", survey, f"--output={scores}")
        paths = sorted(survey.rglob("*.pfd")) * (_EXPLAINED // _FILES)
        model = pulsar_jax.load_model()
        arguments = scores, f"--output={output}", "--min_score=0", f"--count={_PAGES}"
        cases = {
            f"{_PAGES} pages": lambda: run("shortlist", *arguments),
            f"{_EXPLAINED} explanations": lambda: model.explain_many(paths),
        }
        timings = time_side_by_side(cases, repeats=3)
        assert len((output / "shortlist.csv").read_text().splitlines()) == 1 + _PAGES
    for name, timing in timings.items():
        print(f"{name}: {timing.median:.1f} s ({timing.fastest:.1f} to {timing.slowest:.1f})")
    save_results(flags.output, {name: vars(timing) for name, timing in timings.items()})


if __name__ == "__main__":
    main()
