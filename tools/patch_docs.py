"""Write docs/patches.md from compat_matrix.yaml: `python tools/patch_docs.py`."""

from __future__ import annotations

from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "patches.md"
INTRODUCTION = """\
# Patches

<!-- Generated from compat_matrix.yaml by tools/patch_docs.py. Edit the matrix, not this page. -->

`gnnguard.status()` shows which of these apply to your installation, and `gnnguard verify` runs
each one's reproducer with and without it. A *guard* checks input, a *fix* corrects a result, a
*provide* patch supplies something that is missing, and a *speed* patch saves work. The ids are what
`only=` and `skip=` take.
"""


def _condition(ranges: dict[str, str | list[str]]) -> str:
    parts = (
        f"on {' or '.join(value)}" if name == "devices" else f"{name} `{value}`"
        for name, value in ranges.items()
    )
    return ", ".join(parts)


def render() -> str:
    sections = [INTRODUCTION]
    patches = yaml.safe_load((ROOT / "compat_matrix.yaml").read_bytes())["patches"]
    for patch_id, entry in sorted(patches.items()):
        stacks = ", ".join(entry["fails_on"]) or "no stack: the fault needs a GPU"
        kinds = "".join(f"  - {text}\n" for text in entry.get("differs", {}).values())
        differs = f"- Where upstream raises no error, gnnguard differs or warns for:\n{kinds}"
        needs = ", ".join(f"`{need}`" for need in entry.get("needs", []))
        reliance = f"- Needs, where upstream lacks what they provide: {needs}\n" if needs else ""
        sections.append(
            f"## `{patch_id}`\n\n"
            f"{entry['summary']} ({entry['kind']}).\n\n"
            f"- Without it: {entry['symptom']}\n"
            f"{differs if kinds else ''}"
            f"- Applies to: {_condition(entry['when'])}\n"
            f"{reliance}"
            f"- The reproducer fails bare on: {stacks}\n"
            f"- Upstream: <{entry['link']}>\n"
        )
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
