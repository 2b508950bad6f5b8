"""Whole projects, through their manage.py."""

import subprocess
import sys

import pytest
from support import django_project
from support.servers import Server
from support.tokens import fresh

BLACKLIST_APP = """
INSTALLED_APPS += ["rest_framework_simplejwt.token_blacklist"]
SIMPLE_JWT |= {"ROTATE_REFRESH_TOKENS": True, "BLACKLIST_AFTER_ROTATION": True}
REDIS_JWT_GRACE_SECONDS = 0
"""

BLACKLIST_STORY = """
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

def post(path, **body):
    return Client().post(f"/api/token/{path}", body)

def status_of(pair):
    return Client().get("/me/", headers={"Authorization": f"Bearer {pair['access']}"}).status_code

call_command("migrate", verbosity=0)
user, guard = User.objects.create_user("alice", password="right"), settings.REDIS_JWT_GUARD
first = post("", username="alice", password="right").json()

guard.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
print("outage", post("refresh/", **first).status_code)
guard.client.config_set("maxmemory", "0")
second = post("refresh/", **first).json()
print("retry", status_of(second))
print("mix-up", post("refresh/", refresh=second["access"]).status_code, status_of(second))
print("replay", post("refresh/", **first).status_code, status_of(second))

third = post("", username="alice", password="right").json()
guard.ban(user.pk)
print("ban", status_of(third))
"""


OLD_LOGOUT = """
from django.contrib.auth.models import User
from rest_framework_simplejwt.tokens import RefreshToken

user = User.objects.create_user("alice")
kept, ended, outliving = (RefreshToken.for_user(user) for _ in range(3))
for token in (ended, outliving):
    entry = token.blacklist()[0].token
entry.expires_at = entry.expires_at.replace(year=2100, day=1)
entry.save()
print(kept, ended, outliving)
"""

STOCK_VIEWS = """
from rest_framework.views import APIView
from rest_framework_simplejwt import authentication, views

urlpatterns[:0] = [
    path("api/", include([path("token/refresh/", views.TokenRefreshView.as_view())])),
    path("old/", APIView.as_view(authentication_classes=[authentication.JWTAuthentication])),
]
"""

SPECTACULAR = """
INSTALLED_APPS += ["drf_spectacular"]
REST_FRAMEWORK["DEFAULT_SCHEMA_CLASS"] = "drf_spectacular.openapi.AutoSchema"
"""


@pytest.fixture(scope="module")
def server():
    with Server("jwt.subject-claim user_id") as server:
        yield server


@pytest.fixture
def manage(tmp_path):
    def run(*words, status=0):
        command = [sys.executable, "manage.py", *words]
        done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_blacklist_app_on_a_server_without_subject_claim(tmp_path, manage, own_server):
    django_project.create(tmp_path, own_server, BLACKLIST_APP)
    story = manage("shell", "-v", "0", "-c", BLACKLIST_STORY).stdout
    assert story == "outage 503\nretry 200\nmix-up 401 200\nreplay 401 401\nban 401\n"


def test_the_blacklist_is_taken_over(tmp_path, manage, server):
    django_project.create(tmp_path, server, BLACKLIST_APP)
    manage("migrate")
    tokens = manage("shell", "-v", "0", "-c", OLD_LOGOUT).stdout.split()
    for new in [2, 0]:
        said = manage("import_token_blacklist").stdout
        assert said == f"2 blacklisted tokens are revoked, {new} of them by this run.\n"
    assert [server.call("JWT.CONSUME", it)[0] for it in tokens] == ["valid", "revoked", "revoked"]


def test_the_manuals_project_passes_the_checks_and_has_a_schema(tmp_path, manage, server):
    django_project.create(tmp_path, server, SPECTACULAR)
    assert "no issues" in manage("check").stdout
    assert "bearerFormat: JWT" in manage("spectacular").stdout
    assert "INSTALLED_APPS" in manage("import_token_blacklist", status=1).stderr


def test_stock_views_and_classes_fail_the_checks(tmp_path, manage, server):
    django_project.create(tmp_path, server, more_urls=STOCK_VIEWS)
    problems = manage("check", status=1).stderr
    assert "(redis_jwt_guard.E001) /api/token/refresh/ is" in problems
    assert "(redis_jwt_guard.E002) /old/ uses" in problems


def test_a_wrong_subject_claim_fails_the_checks_and_an_outage_warns(tmp_path, manage, own_server):
    django_project.create(tmp_path, own_server)
    assert "jwt.subject-claim user_id" in manage("check", status=1).stderr
    own_server.kill()
    assert "W001" in manage("check").stderr


def test_another_secret_fails_the_checks(tmp_path, manage, server):
    django_project.create(tmp_path, server, f"SIMPLE_JWT['SIGNING_KEY'] = '{fresh() * 4}'")
    assert "E003" in manage("check", status=1).stderr
