"""What raters do. Each task type is one module here, with a `TASK`, and one template."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from botrunner.errors import InputError

if TYPE_CHECKING:
    from annotation.tasktypes.base import TaskType


def task_types() -> dict[str, "TaskType"]:
    modules = {
        found.name: import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    }
    return {name: module.TASK for name, module in modules.items() if hasattr(module, "TASK")}


@cache
def load_task_type(name: str) -> "TaskType":
    known = task_types()
    if name not in known:
        raise InputError(f"task: {name!r} is not a task type. Use one of: {', '.join(known)}.")
    return known[name]
