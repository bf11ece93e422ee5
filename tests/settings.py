"""The real settings, in a home of their own."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALSITE_HOME"] = tempfile.mkdtemp(prefix="evalsite-test-")
os.environ.pop("EVALSITE_URL", None)
# So that no test can reach the real Prolific.
os.environ["EVALSITE_PROLIFIC_URL"] = ""
os.environ.pop("PROLIFIC_API_TOKEN", None)
atexit.register(shutil.rmtree, os.environ["EVALSITE_HOME"], ignore_errors=True)

from evalsite.settings import *  # noqa: E402, F403
from evalsite.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that threads contend for it as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
