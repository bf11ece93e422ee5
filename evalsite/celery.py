"""The Celery application."""

from celery import Celery

app = Celery("evalsite", include=["annotation.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
