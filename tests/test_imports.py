"""import-linter reads the source; this sees what is really loaded, a parent's `__init__` included."""

import subprocess
import sys

SCRIPT = """
import importlib, pkgutil, sys

def load(name):
    package = importlib.import_module(name)
    for module in pkgutil.walk_packages(package.__path__, name + "."):
        importlib.import_module(module.name)

{}
print(*sys.modules)
"""


def loaded_by(code):
    done = subprocess.run([sys.executable, "-c", SCRIPT.format(code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_statistics_need_no_django_celery_or_torch():
    assert not loaded_by("load('annotation.stats')") & {"django", "celery", "torch"}


def test_bots_need_no_django_or_celery():
    assert not loaded_by("load('botrunner')") & {"django", "celery"}


def test_the_web_process_starts_without_pandas_and_no_page_needs_torch():
    start = "import evalsite.wsgi, evalsite.urls; assert 'pandas' not in sys.modules"
    rest = [
        f"load('annotation.{name}')"
        for name in ("api", "console", "planning", "results", "tasktypes", "campaigns", "work", "analysis")
    ]
    assert not loaded_by("\n".join([start, *rest])) & {"torch", "transformers"}
