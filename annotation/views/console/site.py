"""A superuser's page: the bots on offer, the researchers and the workers."""

import yaml
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.actions.registered_bots import register_bot
from annotation.actions.researchers import give_password
from annotation.forms.revisions import RegisterBotForm, ResearcherForm
from annotation.models import RegisteredBot, Worker
from annotation.views.console.access import Request, errors_shown_in, posted, superuser_view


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
    form = ResearcherForm(request.POST)
    if form.is_valid():
        with errors_shown_in(form):
            name = form.cleaned_data["username"]
            password = give_password(name, superuser=form.cleaned_data["superuser"])
            return _site_page(request, admitted=name, password=password)
    return _site_page(request, researcher_form=form)


@superuser_view
@require_POST
def bar_researcher(request: Request) -> HttpResponse:
    User.objects.filter(username=request.POST.get("username")).exclude(pk=request.user.pk).update(
        is_active=False
    )
    return redirect("site")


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
