"""Imports run as docs/architecture.md says."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from functools import cache

import pytest

from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
FOLDERS = {
    path.partition("/")[2]: ROOT / path for path in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
}
# The packages that each may import, and the extras that install its libraries.
RULES = {
    "earmark": ([], ["gpu", "listen", "parquet", "ray"]),
    "earmark_quantize": (["earmark"], ["export"]),
    "earmark_export": (["earmark", "earmark_quantize"], ["export"]),
    "earmark_train": (["earmark", "earmark_quantize", "earmark_export"], ["train"]),
    "earmark_web": (["earmark"], ["bench"]),
    "earmark_bench": (
        ["earmark", "earmark_quantize", "earmark_export", "earmark_train", "earmark_web"],
        ["bench", "parquet"],
    ),
    "earmark_cli": (list(FOLDERS), []),
}
# In each package, one module at most imports these.
OPTIONAL = {"matplotlib", "onnxruntime_ep_webgpu", "pyarrow", "ray", "sklearn", "sounddevice"}
# These packages do without most of what is installed with them.
THIN = {
    "earmark": {"av", "numpy", "onnxruntime", "platformdirs", *OPTIONAL},
    "earmark_quantize": {"numpy", "onnx"},
    "earmark_web": {"av", "numpy", "playwright"},
}
# scikit-learn looks for these, and does without them.
LOADED_IF_PRESENT = {"psutil", "pyarrow"}
IMPORT_NAMES = {"optimum_onnx": "optimum", "scikit_learn": "sklearn"}
# What each folder of JavaScript may import, by how the address starts.
SCRIPT_RULES = {
    "src/node": ("src/", "node:", "onnxruntime-web"),
    "src/browser": ("src/", "onnxruntime-web/wasm", "onnxruntime-web/webgpu"),
    "src": ("src/", "mediabunny"),
    "demo": ("src/", "demo/"),
    "bench": ("src/", "bench/"),
}


@cache
def imported(package):
    """Each top-level name from outside the standard library, with the files that import it, at any depth."""
    found = defaultdict(set)
    for path in FOLDERS[package].rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) and not node.level else names:
                found[name.partition(".")[0]].add(path.relative_to(ROOT).as_posix())
    return {name: files for name, files in found.items() if name not in {package, *sys.stdlib_module_names}}


def installed_by(requirements):
    for requirement in requirements:
        name, extras = re.match(r"([\w-]+)(?:\[(.*)])?", requirement.replace("-", "_")).groups()
        if name == "earmark":
            for extra in extras.split(","):
                yield from installed_by(PROJECT["project"]["optional-dependencies"][extra])
        else:
            yield IMPORT_NAMES.get(name, name)


def loaded_by(code):
    """The top-level modules that a fresh Python has after `code`."""
    script = (
        f"import sys\ntry:\n    {code}\nexcept SystemExit as end:\n    assert not end.code\nprint('\\n', *sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    return {name.partition(".")[0] for name in output.splitlines()[-1].split()}


@pytest.mark.parametrize("package", FOLDERS)
def test_a_package_imports_only_those_below_it_and_what_is_installed_with_it(package):
    below, extras = RULES[package]
    libraries = set(installed_by([*PROJECT["project"]["dependencies"], *(f"earmark[{extra}]" for extra in extras)]))
    allowed = {*below, *libraries & THIN.get(package, libraries)}
    assert {name: files for name, files in imported(package).items() if name not in allowed} == {}


@pytest.mark.parametrize("package", FOLDERS)
def test_an_optional_library_is_imported_by_one_module(package):
    assert {name: files for name, files in imported(package).items() if name in OPTIONAL and len(files) > 1} == {}


def test_the_command_line_starts_without_any_library_but_typer():
    heavy = {name for package in FOLDERS for name in imported(package)} - {"earmark_cli", "typer"}
    assert loaded_by("from earmark_cli.main import app; app(['label', '--help'])") & heavy == set()


def test_labelling_loads_nothing_that_an_extra_installs(sample):
    extras = set(installed_by(["earmark[dev]"])) | FOLDERS.keys() - {"earmark", "earmark_cli"}
    loaded = loaded_by(f"from earmark_cli.main import app; app(['label', {str(sample)!r}, '--device', 'cpu'])")
    assert "onnxruntime" in loaded and loaded & extras == set()


def test_evaluating_and_splicing_load_only_what_their_extra_installs():
    train = FOLDERS["earmark_train"]
    paths = [path for folder in ("evaluation", "splicing", "tables") for path in (train / folder).glob("[!_]*.py")]
    loaded = loaded_by("import " + ", ".join(f"earmark_train.{path.parent.name}.{path.stem}" for path in paths))
    assert loaded & set(installed_by(["earmark[dev]"])) <= {*installed_by(["earmark[eval]"]), *LOADED_IF_PRESENT}


def test_the_javascript_library_imports_neither_the_page_nor_another_platform():
    web, strays = ROOT / "web", []
    for path in (path for folder in ("src", "demo", "bench") for path in (web / folder).rglob("*.js")):
        own = path.relative_to(web).as_posix()
        folder = next(folder for folder in SCRIPT_RULES if own.startswith(f"{folder}/"))
        barred = {"src/node/", "src/browser/"} - {f"{folder}/" if folder.startswith("src") else "src/browser/"}
        code = re.sub(r"/\*.*?\*/", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
        for address in re.findall(r'\b(?:from |import |import\()"([^"]+)"', code):
            target = (
                (path.parent / address).resolve().relative_to(web.resolve()).as_posix()
                if address[0] == "."
                else address
            )
            if "node_modules" not in own and (
                not target.startswith(SCRIPT_RULES[folder]) or target.startswith(tuple(barred))
            ):
                strays.append((own, address))
    assert strays == []
