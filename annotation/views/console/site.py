"""A superuser's page: the bots on offer, the researchers and the workers."""

import yaml
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.actions import researchers
from annotation.actions.registered_bots import register_bot
from annotation.forms.revisions import RegisterBotForm, ResearcherForm
from annotation.models import RegisteredBot, Worker
from annotation.views.console.access import Request, errors_shown_in, posted, refuse_repeat, superuser_view


@superuser_view
def site(request: Request) -> HttpResponse:
    form = RegisterBotForm(posted(request))
    if form.is_valid():
        with errors_shown_in(form):
            register_bot(**form.cleaned_data)
            messages.success(request, f"Researchers can now use {form.cleaned_data['name']}.")
            return redirect("site")
    return _site_page(request, bot_form=form)


@superuser_view
@require_POST
def unregister_bot(request: Request) -> HttpResponse:
    RegisteredBot.objects.filter(name=request.POST.get("name", "")).delete()
    return redirect("site")


@superuser_view
@require_POST
def admit_researcher(request: Request) -> HttpResponse:
    refuse_repeat(
        request, "That password has been made, and cannot be shown again. If you lack it, make another."
    )
    form = ResearcherForm(request.POST)
    if form.is_valid():
        with errors_shown_in(form):
            name = form.cleaned_data["username"]
            password = researchers.give_password(name, superuser=form.cleaned_data["superuser"] or None)
            if name == request.user.username:
                request.user.refresh_from_db()
                update_session_auth_hash(request, request.user)
            return _site_page(request, admitted=name, password=password)
    return _site_page(request, researcher_form=form)


@superuser_view
@require_POST
def bar_researcher(request: Request) -> HttpResponse:
    researchers.end_access(_colleague(request))
    return redirect("site")


@superuser_view
@require_POST
def change_rights(request: Request) -> HttpResponse:
    researchers.set_superuser(_colleague(request), request.POST.get("superuser") == "yes")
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
