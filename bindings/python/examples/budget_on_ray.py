"""Where do the tokens of a folder of sessions go, and what would a budget save? On Ray.

    python budget_on_ray.py FOLDER [BUDGET]

This starts a local cluster, or joins the one in RAY_ADDRESS. Every worker needs ctxfold.
"""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import ray

import ctxfold

Rows = list[dict[str, Any]]


@ray.remote
def account(window: ctxfold.Window, session: bytes, budget: int) -> tuple[Rows, Rows]:
    compactors: list[ctxfold.Compactor] = ["none", window]
    costs = ctxfold.evaluate("cost", [session], compactors, budget=budget)
    return window.inspect(session).rows(), costs.rows


def main(folder: str, budget: str = "32000") -> None:
    window = ray.put(ctxfold.Window())
    endings = (".json", ".jsonl", ".traj")
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() in endings)
    # The sessions travel as bytes, so the workers need no shared disk.
    jobs = {path: account.remote(window, path.read_bytes(), int(budget)) for path in paths}
    tokens: Counter[str] = Counter()
    sent: Counter[str] = Counter()
    for path, job in jobs.items():
        try:
            ledger, costs = ray.get(job)
        except ctxfold.InputError as error:
            print(f"skipped {path}: {getattr(error, 'cause', error)}", file=sys.stderr)
            continue
        tokens.update({row["segment"]: row["tokens"] for row in ledger})
        sent.update({row["compactor"]: row["input_tokens"] for row in costs})
    for name, count in tokens.most_common():
        print(f"{name:<20}{count:>15,}")
    print(f"{'sent unfolded':<20}{sent['none']:>15,}\n{'sent folded':<20}{sent['Window']:>15,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
