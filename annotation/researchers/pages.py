"""Signing in, and a researcher's own password and API tokens."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.addresses import site_url
from annotation.models import ApiToken
from annotation.researchers.access import Pages, Request, done, posted, refuse_repeat
from annotation.researchers.accounts import issue_token

sign_in = LoginView.as_view(
    template_name="annotation/researchers/sign_in.html",
    next_page="/",
    extra_context={"has_researchers": lambda: User.objects.exists()},
)
sign_out = LogoutView.as_view(next_page="/")
pages = Pages()


@pages.of_researcher("account/", "account")
def account(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request.user, posted(request))
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        return done(request, "Your password has been changed.", "account")
    return _account_page(request, form)


@pages.of_researcher("account/tokens/", "create-token", is_button=True)
def create_token(request: Request) -> HttpResponse:
    refuse_repeat(
        request, "That token has been made, and cannot be shown again. If you lack it, make another."
    )
    secret = issue_token(request.user, request.POST.get("label", "").strip()[:100] or "Unnamed")
    # Shown here and not after a redirect, which would have to store it on the way.
    return _account_page(request, PasswordChangeForm(request.user), secret)


@pages.of_researcher("account/tokens/<int:number>/revoke/", "revoke-token", is_button=True)
def revoke_token(request: Request, number: int) -> HttpResponse:
    if ApiToken.objects.filter(researcher=request.user, pk=number).delete()[0]:
        messages.success(request, "The token has been revoked.")
    return redirect("account")


def _account_page(request: Request, form: PasswordChangeForm, secret: str = "") -> HttpResponse:
    form.fields["old_password"].widget.attrs.pop("autofocus")
    form.fields["new_password1"].help_text = "At least 10 characters, and neither common nor like your name."
    form.fields["new_password2"].help_text = ""
    tokens = ApiToken.objects.filter(researcher=request.user).order_by("pk")
    context = {"form": form, "tokens": tokens, "secret": secret, "site_url": site_url()}
    return render(request, "annotation/researchers/account.html", context)
