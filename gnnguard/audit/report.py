"""Findings, and their rendering for a terminal, a notebook and JSON."""

from __future__ import annotations

import html
import json
from typing import Any, Iterable, List, NamedTuple

from ..core import stored
from ..core.table import printable

_SHOWN = 8  # sample numbers in one line of the summary


@stored.public
class Finding(NamedTuple):
    index: int  # type: ignore[assignment]
    attribute: str
    severity: str  # "error" or "warning"
    kind: str
    value: Any
    problem: str
    remedy: str


@stored.public
class Report(List[Finding]):
    """Every finding, by sample. Printed, it groups like findings."""

    def __init__(self, findings: Iterable[Finding] = (), checked: int = 0) -> None:
        super().__init__(sorted(findings, key=lambda finding: finding.index))
        self.checked = checked

    def to_json(self) -> str:
        findings = [{**f._asdict(), "value": _plain(f.value)} for f in self]
        return json.dumps({"checked": self.checked, "findings": findings}, indent=2)

    def __repr__(self) -> str:
        lines = [self._headline()]
        for severity, attribute, kind, samples, problem, remedy in self._rows():
            lines += [
                "",
                f"{severity}: {attribute}: {kind}, in {samples}",
                f"  {problem}.",
                f"  {remedy}.",
            ]
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        header = ("severity", "attribute", "finding", "samples", "first", "remedy")
        rows = [("th", header), *(("td", row) for row in self._rows())] if self else []
        cells = (
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for tag, row in rows
        )
        return (
            f"<p>{self._headline()}</p><table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"
        )

    def _headline(self) -> str:
        errors = sum(finding.severity == "error" for finding in self)
        verdict = f"{_counted(errors, 'error')}, {_counted(len(self) - errors, 'warning')}"
        return f"Checked {_counted(self.checked, 'sample')}: {verdict if self else 'no findings'}."

    def _rows(self) -> list[tuple[str, ...]]:
        groups: dict[tuple[str, str, str], list[Finding]] = {}
        for finding in self:
            groups.setdefault((finding.severity, finding.attribute, finding.kind), []).append(
                finding
            )
        rows: list[tuple[str, ...]] = []
        for key, alike in sorted(groups.items()):
            indices = list(dict.fromkeys(str(finding.index) for finding in alike))
            listed = ", ".join(indices[:_SHOWN] + ["..."] * (len(indices) > _SHOWN))
            rows.append(
                (
                    *key,
                    f"{_counted(len(indices), 'sample')} ({listed})",
                    alike[0].problem,
                    alike[0].remedy,
                )
            )
        return rows


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    return str(value) if isinstance(value, float) and value - value != 0 else value
