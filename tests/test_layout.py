"""Imports run one way, and the runtime stays thin."""

import ast
import sys

import pytest

from tests.conftest import ROOT

# Each may import those before it.
PACKAGES = [
    "runtime/earmark", "quantize/earmark_quantize", "export/earmark_export", "train/earmark_train",
    "web/earmark_web", "benchmarks/earmark_bench", "cli/earmark_cli",
]  # fmt: skip
NAMES = [package.partition("/")[2] for package in PACKAGES]


def imported(package):
    """Each top-level name, with the files that import it."""
    found = {}
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                found.setdefault(name.partition(".")[0], set()).add(path.name)
    return {name: files for name, files in found.items() if name not in sys.stdlib_module_names}


@pytest.mark.parametrize("index", range(len(PACKAGES)), ids=NAMES)
def test_no_package_imports_a_later_one(index):
    assert not imported(PACKAGES[index]).keys() & NAMES[index + 1 :]


def test_the_runtime_imports_an_optional_library_in_one_module_only():
    found = imported(PACKAGES[0])
    optional = found.keys() - {"earmark", "numpy", "av", "onnxruntime", "platformdirs"}
    assert optional <= {"onnxruntime_ep_webgpu", "pyarrow", "ray", "sounddevice", "filelock"}
    assert all(len(found[name]) == 1 for name in optional)
