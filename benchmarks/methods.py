"""Reproduces each method's published figures, and times training against the usual libraries.

    python benchmarks/methods.py [CHECK...]

Needs the `benchmark` extra and the public data sets in the folder that CLICKWISE_DATA names. Prints
Markdown, and exits with 1 if a figure misses its target.
"""

import os
import sys
from importlib import import_module

CHECKS = ("svd", "book_table", "paper_study", "hybrid", "new_films", "item2vec", "als", "bandits")


def main(names: list[str]) -> int:
    if not set(names) <= set(CHECKS):
        print(f"The checks are {', '.join(CHECKS)}.", file=sys.stderr)
        return 2
    # Before NumPy loads: one thread, and the processor's own kernels, for both sides.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    missed = []
    for name in names or CHECKS:
        print(f"\n## {name}\n", flush=True)
        passed = import_module(f"method_checks.{name}").check()
        print(
            {True: "\nMet.", False: "\nMISSED.", None: "These are findings, with no target."}[passed],
            flush=True,
        )
        missed += [name] * (passed is not None and not passed)
    if missed:
        print(f"\nMissed: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
