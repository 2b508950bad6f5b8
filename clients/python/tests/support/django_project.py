"""A project as `django-admin startproject` makes it, with the manual's lines."""

import subprocess
import sys

from . import manual
from .tokens import SECRET

# What it has before: Simple JWT and one view. The weak hasher only makes the tests quick.
SETTINGS = f"""
SIMPLE_JWT = {{"SIGNING_KEY": "{SECRET}"}}
ALLOWED_HOSTS = ["testserver"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
"""

URLS = """
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import IsAuthenticated
from rest_framework.response import Response

@api_view(["GET"])
@permission_classes([IsAuthenticated])
def me(request, mail=None):
    return Response({"name": request.user.username})

urlpatterns += [path("me/", me), path("me/<mail>", me)]
"""


def create(folder, server, more_settings="", more_urls=""):
    subprocess.run([sys.executable, "-m", "django", "startproject", "shop", folder], check=True)
    settings, urls = manual.blocks("Django", server.url)
    assert len(manual.lines_in(settings, urls)) <= 6
    with (folder / "shop/settings.py").open("a") as file:
        file.write(SETTINGS + settings + more_settings)
    with (folder / "shop/urls.py").open("a") as file:
        file.write(URLS + urls + more_urls)
