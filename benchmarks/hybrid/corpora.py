"""The paper's protocol on DSTC2 and on the synthetic flights corpus, with default settings.

The flights run also sweeps the weights, with the learned and the true user.

python -m benchmarks.hybrid.corpora [dstc2] [flights]
"""

import sys
import tempfile
import time

import mogp
from benchmarks.common import DATA
from mogp.commands.hybrid.report.tables import hybrid_tables

WEIGHTS = {"flights": "0.1,0.3,...,0.9"}


def main() -> None:
    corpora = {"dstc2": str(DATA / "corpora" / "dstc2-train.tar.xz"), "flights": "flights"}
    for name in sys.argv[1:] or corpora:
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            run = mogp.hybrid(corpora[name], out=folder, weights=WEIGHTS.get(name))
            seconds = time.process_time() - start
        print(f"## {name}: {seconds:.0f} CPU seconds\n")
        print(f"{run.features} features, {run.actions} actions, perplexity {run.perplexity:.2f}")
        print(f"{run.fit}; correlations with success: {run.success_correlations}\n")
        print(run.against_logged, run.choice, sep="\n")
        for table in hybrid_tables(run).values():
            print(table.markdown(), flush=True)


if __name__ == "__main__":
    main()
