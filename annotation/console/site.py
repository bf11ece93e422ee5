"""A superuser's page: the bots on offer, the researchers and the workers."""

import yaml
from django import forms
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.campaigns.forms.fields import YamlField
from annotation.campaigns.registered_bots import register_bot
from annotation.models import RegisteredBot, Worker
from annotation.researchers import accounts
from annotation.researchers.access import Pages, Request, done, errors_shown_in, posted, refuse_repeat

pages = Pages()


@pages.of_superuser("site/", "site")
def site(request: Request) -> HttpResponse:
    form = RegisterBotForm(posted(request))
    if form.is_valid():
        with errors_shown_in(form):
            register_bot(**form.cleaned_data)
            return done(request, f"Researchers can now use {form.cleaned_data['name']}.", "site")
    return _site_page(request, bot_form=form)


@pages.of_superuser("site/bots/remove/", "unregister-bot", is_button=True)
def unregister_bot(request: Request) -> HttpResponse:
    RegisteredBot.objects.filter(name=request.POST.get("name", "")).delete()
    return redirect("site")


@pages.of_superuser("site/researchers/", "admit-researcher", is_button=True)
def admit_researcher(request: Request) -> HttpResponse:
    refuse_repeat(
        request, "That password has been made, and cannot be shown again. If you lack it, make another."
    )
    form = ResearcherForm(request.POST)
    if form.is_valid():
        with errors_shown_in(form):
            name = form.cleaned_data["username"]
            password = accounts.give_password(name, superuser=form.cleaned_data["superuser"] or None)
            if name == request.user.username:
                request.user.refresh_from_db()
                update_session_auth_hash(request, request.user)
            return _site_page(request, admitted=name, password=password)
    return _site_page(request, researcher_form=form)


@pages.of_superuser("site/researchers/bar/", "bar-researcher", is_button=True)
def bar_researcher(request: Request) -> HttpResponse:
    accounts.end_access(_colleague(request))
    return redirect("site")


@pages.of_superuser("site/researchers/rights/", "researcher-rights", is_button=True)
def change_rights(request: Request) -> HttpResponse:
    accounts.set_superuser(_colleague(request), request.POST.get("superuser") == "yes")
    return redirect("site")


def _colleague(request: Request) -> User:
    """Not the superuser who asks, so that the site always keeps one."""
    return get_object_or_404(User.objects.exclude(pk=request.user.pk), username=request.POST.get("username"))


def _site_page(request: Request, **context: object) -> HttpResponse:
    usual = {
        "bots": [
            (bot, yaml.safe_dump(bot.settings, allow_unicode=True)) for bot in RegisteredBot.objects.all()
        ],
        "researchers": User.objects.order_by("username"),
        "workers": Worker.objects.alive().order_by("queue", "name"),
        "bot_form": RegisterBotForm(),
        "researcher_form": ResearcherForm(),
    }
    return render(request, "annotation/console/site.html", usual | context)


class RegisterBotForm(forms.Form):
    name = forms.CharField(max_length=64, help_text="A bot of the same name is replaced.")
    description = forms.CharField(required=False, max_length=200)
    settings = YamlField(
        5,
        "backend: openai\nurl: http://127.0.0.1:8080/v1\nmodel: my-model\nkey_env: MY_KEY",
        label="Settings",
        help_text="As for a bot in a campaign file. Name a key's environment variable, never the key.",
    )


class ResearcherForm(forms.Form):
    username = forms.CharField(label="Name", max_length=150)
    superuser = forms.BooleanField(label="Superuser: sees every campaign, and this page", required=False)
