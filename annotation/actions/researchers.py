"""Researchers' accounts."""

import secrets

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from botrunner.errors import InputError


def give_password(name: str, *, superuser: bool = False) -> str:
    """Add the researcher if they are new, and return their new password."""
    user = User.objects.filter(username=name).first() or User(username=name)
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.is_superuser |= superuser
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(f"{name!r} cannot be a researcher's name. {' '.join(error.messages)}") from None
    user.save()
    return password
