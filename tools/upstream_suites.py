"""Run one of upstream's own test suites bare and under gnnguard, and compare the outcomes."""

from __future__ import annotations

import argparse
import collections
import fnmatch
import os
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "upstream"
SUITES = yaml.safe_load((FOLDER / "suites.yaml").read_bytes())
SIDES = ("bare", "guarded")
_OUTCOME_OF_TAG = {"failure": "failed", "error": "failed", "skipped": "skipped"}


def run(suite: dict[str, Any], side: str, kernels: str, checkout: Path, report: Path) -> None:
    environment = {
        **os.environ,
        **suite.get("environment", {}),
        "GNNGUARD_SUITE_LIBRARY": suite["library"],
        "GNNGUARD_KERNELS": kernels if side == "guarded" else "auto",
        "OMP_NUM_THREADS": "1",  # with more, some of upstream's kernels are races
        "PYTHONHASHSEED": "0",
        "PYTHONSAFEPATH": "1",  # keeps the checkout's own copy of the library off the path
    }
    paths = [FOLDER, checkout / environment.get("PYTHONPATH", FOLDER)]
    environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))
    kept = suite.get("needed_to_import", [])
    if side == "bare":
        environment["GNNGUARD_ONLY"] = ",".join(kept)
    launcher = ["-m", "gnnguard", "run"] if side == "guarded" or kept else []
    # A worker process turns a crash into the failure of one test, as the limit does a hang.
    pytest = [
        "-m",
        "pytest",
        "-p",
        "offline",
        "-n",
        "1",
        "--max-worker-restart=99",
        "--timeout=600",
    ]
    options = [
        "--verbosity=-1",
        "--tb=native",  # other styles parse source, which on Python 3.11 a finalizer can break
        "--capture=fd",
        "--color=no",
        "--continue-on-collection-errors",
    ]
    command = [sys.executable, *launcher, *pytest, *options, f"--junitxml={report}"]
    if report.exists():
        report.unlink()
    status = subprocess.call([*command, *suite["arguments"]], cwd=checkout, env=environment)
    if status not in (0, 1):  # 1 is for failed tests
        sys.exit(f"The {side} run did not finish: pytest ended with status {status}.")


def outcomes(report: Path) -> dict[str, str]:
    return {
        f"{case.get('classname')}::{case.get('name')}": next(
            (_OUTCOME_OF_TAG[part.tag] for part in case if part.tag in _OUTCOME_OF_TAG), "passed"
        )
        for case in ElementTree.parse(report).iter("testcase")
    }


def compare(expected: list[dict[str, Any]], bare: dict[str, str], guarded: dict[str, str]) -> int:
    """Print the counts and each difference. Return how many of those the list does not explain."""
    for side, results in zip(SIDES, (bare, guarded)):
        counts = collections.Counter(results.values())
        print(f"{side}:", ", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    explained: collections.Counter[str] = collections.Counter()
    unexplained = 0
    for test in sorted({*bare, *guarded}):
        change = bare.get(test, "absent"), guarded.get(test, "absent")
        if change[0] == change[1]:
            continue
        reasons = [
            entry["reason"]
            for entry in expected
            if (entry["bare"], entry["guarded"]) == change and _is_listed(test, entry)
        ]
        explained.update(reasons[:1])
        if not reasons:
            unexplained += 1
            print(f"UNEXPLAINED: {test}: {change[0]} bare, {change[1]} guarded")
    for entry in expected:
        change = f"{entry['bare']} -> {entry['guarded']}"
        print(f"{explained[entry['reason']]:5} {change}: {entry['reason']}")
    return unexplained


def account_for(suite: dict[str, Any], guarded: dict[str, str]) -> int:
    """For a suite that cannot run bare. Return how many failures the list does not explain."""
    counts = collections.Counter(guarded.values())
    share = counts["passed"] / max(counts["passed"] + counts["failed"], 1)
    print(*(f"{count} {name}," for name, count in sorted(counts.items())), f"{share:.2%} pass")
    left = {test for test, outcome in guarded.items() if outcome == "failed"}
    for entry in suite["failures"]:
        explained = {test for test in left if _is_listed(test, entry)}
        left -= explained
        print(f"{len(explained):5} failed: {entry['reason']}")
    for test in sorted(left):
        print(f"UNEXPLAINED: {test}")
    return len(left) + (share < suite["least_share"])


def _is_listed(test: str, entry: dict[str, Any]) -> bool:
    return any(fnmatch.fnmatchcase(test, pattern) for pattern in entry["tests"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("checkout", type=Path, help="upstream's source, of the installed version")
    parser.add_argument("--reports", type=Path, default=Path("build/upstream"), metavar="FOLDER")
    parser.add_argument(
        "--sides",
        nargs="*",
        choices=SIDES,
        default=SIDES,
        help="run only these, and take the other from its earlier report",
    )
    parser.add_argument("--kernels", choices=("auto", "always"), default="auto")
    arguments = parser.parse_args()
    if not arguments.checkout.is_dir():
        parser.error(f"there is no folder {arguments.checkout}")
    suite = SUITES[arguments.suite]
    names = "bare", "guarded" if arguments.kernels == "auto" else "guarded-always"
    reports = [arguments.reports.resolve() / f"{arguments.suite}-{name}.xml" for name in names]
    if "failures" in suite:
        del reports[0]
    for side, report in zip(SIDES[-len(reports) :], reports):
        if side in arguments.sides:
            run(suite, side, arguments.kernels, arguments.checkout.resolve(), report)
    for report in reports:
        if not report.exists():
            parser.error(f"nothing to compare with: there is no {report}")
    if "failures" in suite:
        return int(account_for(suite, outcomes(reports[0])) > 0)
    setting = arguments.kernels
    expected = [each for each in suite["differences"] if each.get("kernels", setting) == setting]
    return int(compare(expected, *map(outcomes, reports)) > 0)


if __name__ == "__main__":
    sys.exit(main())
