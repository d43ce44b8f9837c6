"""Load what record_layers.py saved on today's release, and count the outcomes.

python tools/old_releases/compare_layers.py FILE... [--bare] [--details]
"""

from __future__ import annotations

import argparse
import collections
import lzma
import pickle
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import layer_examples as examples
import torch

import gnnguard
from gnnguard.core import site

FORMS = ("state", "whole")
VERDICTS = ("same", "warns", "refused", "silent")


class Outcome(NamedTuple):
    verdict: str
    differs_on: list[str]
    message: str


def read(path: Path) -> dict[str, Any]:
    return pickle.loads(lzma.decompress(path.read_bytes()))


def opened(form: str, constructor: str, saved: dict[str, Any], names: dict[str, Any]) -> Any:
    if form == "whole":
        return pickle.loads(saved["whole"])
    layer = eval(examples.SPELLED_TODAY.get(constructor, constructor), names)
    layer.load_state_dict(pickle.loads(saved["state"]))
    return layer


def is_close(got: list[float], recorded: str) -> bool:
    wanted = [float(number) for number in recorded.split()]
    return len(got) == len(wanted) and torch.allclose(
        torch.tensor(got), torch.tensor(wanted), rtol=1e-4, atol=1e-4
    )


def _is_about_the_formula(warning: warnings.WarningMessage) -> bool:
    """DGL has a warning of its own for ChebConv's changed default."""
    return warning.category is gnnguard.GuardWarning or "lambda_max" in str(warning.message)


def compare(path: Path, form: str) -> dict[str, Outcome]:
    library, content = path.name.split("-")[1], read(path)
    scopes = {graph: examples.scope(library, given) for graph, given in content["inputs"].items()}
    outcomes = {}
    for constructor, saved in content["layers"].items():
        if saved[form] is None:
            continue  # the old release could not pickle it
        layer, differs_on = None, []
        site._warned.clear()  # or a warning would come once for all examples
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            try:
                for graph, wanted in saved["outputs"].items():
                    if layer is None or getattr(layer, "cached", False):
                        layer = opened(form, constructor, saved, scopes["undirected"])
                    arguments = examples.EXAMPLES[library][constructor]
                    if not is_close(examples.run(layer, arguments, scopes[graph]), wanted):
                        differs_on.append(graph)
            except Exception as error:
                outcomes[constructor] = Outcome("refused", [], f"{type(error).__name__}: {error}")
                continue
        ours = {str(w.message) for w in seen if _is_about_the_formula(w)}
        verdict = "same" if not differs_on else "warns" if ours else "silent"
        outcomes[constructor] = Outcome(verdict, differs_on, " ".join(sorted(ours)))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--bare", action="store_true", help="without the patches for old files")
    parser.add_argument("--details", action="store_true", help="name each layer that stands out")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    options = parser.parse_args()
    if options.bare:
        gnnguard.enable(
            skip=[f"{a}.old_{b}" for a in ("pyg", "dgl") for b in ("checkpoints", "pickles")]
        )
    for path in options.files:
        for form in options.forms:
            outcomes = compare(path, form)
            counts = collections.Counter(outcome.verdict for outcome in outcomes.values())
            print(path.stem, form, len(outcomes), *(f"{v}={counts[v]}" for v in VERDICTS))
            for constructor, (verdict, differs_on, message) in outcomes.items():
                if options.details and (verdict != "same" or message):
                    print(" ", verdict, constructor, *differs_on, " ".join(message.split())[:300])


if __name__ == "__main__":
    main()
