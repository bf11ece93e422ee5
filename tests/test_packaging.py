import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = {
    "annotation": "annotation",
    "botrunner": "botrunner",
    "evalsite": "evalsite",
    "fixtures": "evalsite_fixtures",
}


def test_the_wheel_holds_every_file_of_every_package_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    for folder in (*PACKAGES, "benchmarks"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{package}/{path.relative_to(source / folder)}"
        for folder, package in PACKAGES.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"evalsite_fixtures/benchmark.csv", "annotation/static/annotation/rater.js"} <= expected
