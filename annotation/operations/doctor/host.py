"""Checks of the machine that the command runs on."""

import shutil
from importlib import import_module
from importlib.util import find_spec

from django.conf import settings

from annotation.operations.doctor.findings import Finding

GIGABYTE = 1e9


def check_home() -> Finding:
    home = settings.HOME
    free = shutil.disk_usage(home).free / GIGABYTE
    private = [path for path in (home / "secret-key", home / "evalsite.sqlite3") if path.exists()]
    if exposed := [path for path in private if path.stat().st_mode & 0o077]:
        return Finding.failed("home", f"Others may read {exposed[0]}. Run chmod 600 on it.")
    if free < 1:
        return Finding.warning("home", f"{home} has only {free:.2f} GB free. A full disk stops the study.")
    return Finding.ok("home", f"{home}, {free:,.0f} GB free")


def check_gpu() -> Finding:
    if not find_spec("torch"):
        return Finding.ok("gpu", 'No torch here. For local models on this host: pip install ".[models]"')
    if not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return Finding.ok("gpu", "No driver here, so local models on this host use the processor")
    torch = import_module("torch")
    if not torch.cuda.is_available():
        return Finding.warning(
            "gpu",
            f"This host has a GPU's driver, but torch {torch.__version__} finds no GPU. "
            "Install a build that suits the driver, and check CUDA_VISIBLE_DEVICES.",
        )
    card, (free, total) = torch.cuda.get_device_name(), torch.cuda.mem_get_info()
    return Finding.ok("gpu", f"{card}, {free / GIGABYTE:.0f} of {total / GIGABYTE:.0f} GB free")
