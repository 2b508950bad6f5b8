"""What `"redis_jwt_guard.django"` in `INSTALLED_APPS` turns on."""

from importlib import import_module

from django.apps import AppConfig, apps


class RedisJwtGuardConfig(AppConfig):
    name = "redis_jwt_guard.django"
    label = "redis_jwt_guard"

    def ready(self) -> None:
        # Simple JWT can be imported only once the models are loaded.
        from . import accounts, checks

        accounts.watch()
        checks.register()
        if apps.is_installed("drf_spectacular"):
            import_module(".schema", __package__)
