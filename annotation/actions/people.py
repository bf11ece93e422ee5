"""Knowing a person again, in any campaign and after their erasure, without keeping their id."""

import hashlib
import hmac
from collections.abc import Callable

from annotation.models import PersonKey


def person_of(platform: str, external_id: str) -> str:
    return person_hasher(platform)(external_id)


def person_hasher(platform: str) -> Callable[[str], str]:
    """Return `person_of` for one platform, having read the key once."""
    key = PersonKey.objects.get_or_create(pk=1)[0].secret.encode()

    def hash_id(external_id: str) -> str:
        # The first release stored this inner hash alone, so its erased raters could be given the outer one.
        plain = hashlib.sha256(f"{platform}:{external_id}".encode()).hexdigest()
        return hmac.new(key, plain.encode(), "sha256").hexdigest()

    return hash_id
