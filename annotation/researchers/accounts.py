"""Researchers' accounts, their API tokens, and which campaigns they can see."""

import secrets

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.models import ApiToken, Campaign
from annotation.models.locking import locked
from annotation.work.raters import digest
from botrunner.errors import InputError

MAX_TOKENS = 50


@transaction.atomic
def give_password(name: str, *, superuser: bool | None = None) -> str:
    """Add the researcher if they are new, let them sign in, and return their new password.

    Their rights stay as they are unless `superuser` is given. Someone whose access was ended starts afresh.
    """
    user = User.objects.select_for_update().filter(username=name).first() or User(username=name)
    if not user.is_active:
        end_access(user)
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    if superuser is not None:
        user.is_superuser = superuser
    user.is_active = True
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(f"{name!r} cannot be a researcher's name. {' '.join(error.messages)}") from None
    user.save()
    return password


@transaction.atomic
def end_access(user: User) -> None:
    """Take their password, sign-ins, tokens and rights, so that none comes back if they do."""
    user.is_active = user.is_superuser = False
    user.set_unusable_password()
    user.save(update_fields=("is_active", "is_superuser", "password"))
    ApiToken.objects.filter(researcher=user).delete()


def set_superuser(user: User, superuser: bool) -> None:
    if not User.objects.filter(pk=user.pk, is_active=True).update(is_superuser=superuser):
        raise InputError(f"The access of {user.username} has been ended. Make them a password first.")


def find_researcher(name: str) -> User:
    if user := User.objects.filter(username=name, is_active=True).first():
        return user
    raise InputError(f"No researcher is called {name}. Check the spelling, or have a superuser add them.")


def visible_campaigns(user: User) -> QuerySet[Campaign]:
    if user.is_superuser:
        return Campaign.objects.exclude(name__startswith="~")  # half stored, or half deleted
    shared = Campaign.members.through.objects.filter(user=user).values("campaign")
    return Campaign.objects.filter(Q(owner=user) | Q(pk__in=shared))


def governs(user: User, campaign: Campaign) -> bool:
    """Whether the user may choose the campaign's members, and discard it while it is a draft."""
    return user.is_superuser or campaign.owner_id == user.pk


def require_owner(user: User, campaign: Campaign) -> None:
    if not governs(user, campaign):
        raise InputError(f"Only the owner of {campaign.name} can do that.")


def add_member(campaign: Campaign, name: str, user: User) -> None:
    require_owner(user, campaign)
    with locked(pk=campaign.pk) as campaign:
        campaign.members.add(find_researcher(name))
        campaign.audit(f"Added the member {name}", user.username)


def remove_member(campaign: Campaign, name: str, user: User) -> None:
    require_owner(user, campaign)
    with locked(pk=campaign.pk) as campaign:
        if member := campaign.members.filter(username=name).first():
            campaign.members.remove(member)
            campaign.audit(f"Removed the member {name}", user.username)


def issue_token(user: User, label: str) -> str:
    """Return a new API token. Only its hash is stored."""
    if ApiToken.objects.filter(researcher=user).count() >= MAX_TOKENS:
        raise InputError(f"You have {MAX_TOKENS} tokens, which is the limit. Revoke one first.")
    secret = f"evs_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(researcher=user, label=label, secret_hash=digest(secret))
    return secret


def holder_of_token(secret: str) -> User | None:
    tokens = ApiToken.objects.filter(secret_hash=digest(secret), researcher__is_active=True)
    if not (token := tokens.select_related("researcher").first()):
        return None
    if token.used_on != (today := timezone.localdate()):
        ApiToken.objects.filter(pk=token.pk).update(used_on=today)
    return token.researcher
