"""Every GPU figure in one command: scoring and training beside PyTorch, and what determinism costs.

With --rehearse it takes the same steps at a tiny size, which checks it on a CPU.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from helpers.timing import parser_for, save_results

from pulsar_jax.training.config_file import flatten

_REHEARSAL = {
    "inference": ["--batches", "2", "--count", "8", "--on_device", "--dtypes", "float32", "bfloat16"],
    "training": ["--cases", "sgan_full", "V-CCNN", "--batch_size", "4"],
}
_AS_IN_COMMANDS = {"inference": "false", "training": "true"}  # whether operations are deterministic


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--rehearse", action="store_true")
    flags, results = parser.parse_args(), {}
    for script, rehearsal in _REHEARSAL.items():
        for deterministic in ("true", "false"):
            print(f"\n== {script}, deterministic={deterministic}", flush=True)
            output = flags.output.with_name(f"{flags.output.stem}_{script}_{deterministic}.json")
            command = [
                sys.executable,
                Path(__file__).with_name(f"{script}.py"),
                f"--output={output}",
                "--peers",
            ]
            command += ["PyTorch"] * (deterministic == _AS_IN_COMMANDS[script]) + rehearsal * flags.rehearse
            settings = {
                "XLA_FLAGS": f"--xla_gpu_deterministic_ops={deterministic}",
                "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # PyTorch shares the card
            }
            subprocess.run(command, env=os.environ | settings, check=True)
            results.setdefault(deterministic, {})[script] = json.loads(output.read_text())["results"]
    fixed, free = (dict(flatten(results[each])) for each in ("true", "false"))
    costs = {
        name.removesuffix(".median"): fixed[name] / free[name] for name in free if name.endswith(".median")
    }
    print(
        "\n== time with determinism, over time without",
        *(f"{cost:6.2f}  {name}" for name, cost in costs.items()),
        sep="\n",
    )
    usual = {script: results[setting][script] for script, setting in _AS_IN_COMMANDS.items()}
    save_results(flags.output, usual | {"determinism_costs": costs})


if __name__ == "__main__":
    main()
