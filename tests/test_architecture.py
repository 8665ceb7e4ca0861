"""Imports follow the flow of data."""

import ast
import sys

import pytest
from studies import call

from spikemake.plan.config import PACKAGE

# What each part may import, besides itself and the modules at the package's top.
ALLOWED = {
    "plan": set(),
    "data": {"plan"},
    "spikes": set(),
    "models": {"spikes", "plan"},
    "training": {"plan", "data", "spikes", "models"},
    "timing": {"plan", "data"},
    "evaluation": {"plan", "data", "spikes", "models", "training"},
    "report": {"plan", "evaluation"},
}


def imports(part):
    for file in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield node.module
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("part", ALLOWED)
def test_a_part_imports_only_what_comes_before_it(part):
    names = set(imports(part))
    parts = {name.split(".")[1] for name in names if name.startswith("spikemake.")}
    assert parts <= ALLOWED[part] | {part, "disk", "draws", "errors"}
    assert not any(name.startswith("snakemake") for name in names)


def test_data_timing_and_report_never_load_torch(tmp_path):
    files = [file for part in ("data", "timing", "report") for file in (PACKAGE / part).rglob("[!_]*.py")]
    modules = [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    assert (
        call(
            [sys.executable, "-c", f"import sys, {', '.join(modules)}; print('torch' in sys.modules)"],
            tmp_path,
        )
        == "False\n"
    )
