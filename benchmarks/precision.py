"""How far bfloat16 moves the real candidates' scores. They are found through $PULSAR_JAX_DATA."""

import numpy as np
from helpers.real_set import load_real_set
from helpers.timing import parser_for, save_results

from pulsar_jax import load_model


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("models", nargs="*", default=["default"])
    flags, results = parser.parse_args(), {}
    paths = load_real_set().paths
    for model in flags.models:
        full, reduced = (load_model(model, dtype).score(paths) for dtype in ("float32", "bfloat16"))
        moves = np.abs(reduced - full)
        results[model] = {
            "largest_move": float(moves.max()),
            "moved_over_0.02": int((moves > 0.02).sum()),
            "crossed_0.5": int(((full >= 0.5) != (reduced >= 0.5)).sum()),
        }
        print(model, results[model])
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
