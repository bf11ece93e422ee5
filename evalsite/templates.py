"""Lets each feature, and each installed extension, keep its templates beside its code."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files

from django.template import Origin
from django.template.loaders.filesystem import Loader


class PackageLoader(Loader):
    """Finds "annotation/pay/sums.html" in the folder `templates` of the package `annotation.pay`."""

    def get_template_sources(self, template_name: str) -> Iterator[Origin]:
        package, _, name = template_name.rpartition("/")
        with suppress(ImportError, ValueError):
            yield Origin(str(files(package.replace("/", ".")) / "templates" / name), template_name, self)
