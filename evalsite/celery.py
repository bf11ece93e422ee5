"""The Celery application, kept from importing whatever lies in the working directory."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from celery import Celery
from celery.loaders.app import AppLoader


class Loader(AppLoader):
    def import_from_cwd(self, module: str, *args: Any, **kwargs: Any) -> ModuleType:
        return import_module(module)


_path = list(sys.path)
app = Celery("evalsite", include=["annotation.tasks"], loader="evalsite.celery:Loader")
sys.path[:] = _path  # Celery's support for Django has just put the working directory first
app.config_from_object("django.conf:settings", namespace="CELERY")
