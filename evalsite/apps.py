from django.apps import AppConfig


class EvalsiteConfig(AppConfig):
    name = "evalsite"

    def ready(self) -> None:
        from evalsite.celery import app

        app.set_default()  # so that every thread sends its messages through it
