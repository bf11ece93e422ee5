from django.apps import AppConfig


class EvalsiteConfig(AppConfig):
    name = "evalsite"

    def ready(self) -> None:
        from annotation.wiring import connect_floors
        from evalsite.celery import app

        connect_floors()
        app.set_default()  # so that every thread sends its messages through it
