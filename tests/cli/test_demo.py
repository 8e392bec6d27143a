import json
import os
import shutil
import subprocess
import sys
import zipfile
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from urllib.parse import quote, urlsplit

import pytest
from typer.testing import CliRunner

from earmark_cli.main import app
from earmark_web import scripts
from earmark_web.errors import SiteError
from earmark_web.server import serving
from earmark_web.writing import RECORD, write_site

ROOT = Path(__file__).parents[2]
needs_node = pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js and npm")


def get(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.headers, response.read()


@needs_node
def test_a_wheel_serves_the_page_after_one_npm_install(tmp_path):
    pytest.importorskip("hatchling")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    variables = {"PYTHONPATH": str(tmp_path / "installed"), "EARMARK_CACHE": str(tmp_path / "cache")}
    with subprocess.Popen(
        [sys.executable, "-m", "earmark_cli", "demo", "--no-open", "--port", "0"],
        cwd=tmp_path,
        env=os.environ | variables | {"npm_config_prefer_offline": "true"},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            url = server.stdout.readline().split()[4]
            assert url.startswith("http://127.0.0.1:")
            status, headers, _ = get(url, "/")
            assert (status, headers["Cross-Origin-Embedder-Policy"]) == (200, "require-corp")
            index = json.loads(get(url, "/site.json")[2])
            paths = ["app/worker.js", "app/onnxruntime-web/ort-wasm-simd-threaded.wasm", "models/voice/weights.bin"]
            assert {get(url, f"/{path}")[0] for path in paths + [sound["url"] for sound in index["sounds"]]} == {200}
        finally:
            server.terminate()
    assert list((tmp_path / "cache").glob("web/*/node_modules/onnxruntime-web"))


@needs_node
def test_output_holds_the_models_that_were_named(tmp_path, bundles):
    twin = shutil.copytree(bundles["ast"], tmp_path / "twin")
    models = [word for model in (bundles["ast"], twin, "voice") for word in ("--model", str(model))]
    assert CliRunner().invoke(app, ["demo", *models, "--output", str(tmp_path / "site")]).exit_code == 0
    offered = json.loads((tmp_path / "site" / "site.json").read_bytes())["models"]
    assert [model["name"] for model in offered] == ["voice", "ast", "ast-2"]
    assert all((tmp_path / "site" / model["url"] / "manifest.json").is_file() for model in offered)


def test_a_model_without_labels_is_a_wrong_call(tmp_path, bundles):
    result = CliRunner().invoke(app, ["demo", "--model", str(bundles["wavlm"]), "--output", str(tmp_path / "site")])
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "has no labels" in result.stderr


def test_it_says_so_if_npm_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path))
    monkeypatch.setattr(scripts, "_is_current", lambda _: False)
    monkeypatch.setattr(shutil, "which", lambda name, **_: None if name == "npm" else name)
    result = CliRunner().invoke(app, ["demo", "--no-open"])
    assert result.exit_code == 1
    assert "npm is needed once" in result.stderr and "install Node.js" in result.stderr


def test_writing_replaces_an_earlier_site_and_nothing_else(tmp_path):
    (tmp_path / "CNAME").write_text("mine")
    write_site({"index.html": b"old", "app/old.js": b"old"}, tmp_path)
    write_site({"index.html": b"new"}, tmp_path)
    assert [(tmp_path / name).read_text() for name in ("CNAME", "index.html")] == ["mine", "new"]
    assert not (tmp_path / "app" / "old.js").exists()
    with pytest.raises(SiteError, match="CNAME would be written over"):
        write_site({"index.html": b"newer", "CNAME": b"theirs"}, tmp_path)
    assert (tmp_path / "index.html").read_text() == "new"


def test_writing_neither_follows_a_link_nor_removes_what_a_record_names_outside(tmp_path):
    site, mine = tmp_path / "site", tmp_path / "mine.txt"
    mine.write_text("mine")
    site.mkdir()
    (site / RECORD).write_text(json.dumps({"files": ["../mine.txt", str(mine)]}))
    write_site({"index.html": b"page"}, site)
    (site / "icon.svg").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(SiteError, match="would be written over"):
        write_site({"icon.svg": b"icon"}, site)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.txt", "site"]


def test_no_spelling_of_a_path_reaches_a_file_that_is_not_the_sites(tmp_path, monkeypatch, capfd):
    (tmp_path / "models").mkdir()
    for name in ("models/a.bin", "models/private", "private"):
        (tmp_path / name).write_text(name)
    monkeypatch.chdir(tmp_path)
    steps = ["..", "%2e%2e", "%252e%252e", ".", "", "models", "a.bin", "%00", "%ff", "[", "C:", quote(str(tmp_path))]
    rng = Random(0)
    with serving({"models/a.bin": tmp_path / "models" / "a.bin"}) as url:
        assert get(url, "/models/a.bin")[::2] == (200, b"models/a.bin")
        for _ in range(200):
            path = rng.choice(["/", "\\", "%2f", "%5c"]).join([*rng.choices(steps, k=rng.randrange(5)), "private"])
            assert get(url, rng.choice(["/", "//", "", "x://"]) + path, Host="localhost")[0] == 404
    assert not capfd.readouterr().err


def test_the_server_gives_only_its_files_and_only_under_its_own_name():
    with serving({"index.html": b"page"}) as url:
        status, headers, body = get(url, "/?model=x")
        assert (status, body) == (200, b"page")
        assert get(url, "/", **{"If-None-Match": headers["ETag"]})[0] == 304
        assert get(url, "/", "HEAD")[::2] == (200, b"")
        assert get(url, "/", Host="elsewhere.test")[0] == 403
        with pytest.raises(SiteError, match="choose another with --port"), serving({}, urlsplit(url).port):
            pass
