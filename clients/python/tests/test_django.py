import sys
import time

import django
import pytest
from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import transaction
from django.test import Client, RequestFactory, override_settings
from support import django_project
from support.dpop import ORIGIN, assert_takes_dpop
from support.servers import Server
from support.tokens import bearer, claims_of, fresh, token

from redis_jwt_guard import Guard, GuardError


@pytest.fixture(scope="module")
def server():
    with Server("jwt.subject-claim user_id") as server:
        yield server


@pytest.fixture(scope="module", autouse=True)
def project(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    django_project.create(folder, server)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("DJANGO_SETTINGS_MODULE", "shop.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        yield


# Simple JWT can be imported only once there are settings.
@pytest.fixture
def simple_jwt():
    import rest_framework_simplejwt.serializers
    import rest_framework_simplejwt.views

    return rest_framework_simplejwt


@pytest.fixture
def rotation(simple_jwt, monkeypatch):
    monkeypatch.setattr(simple_jwt.settings.api_settings, "ROTATE_REFRESH_TOKENS", True)


@pytest.fixture
def use_serializer(simple_jwt, monkeypatch):
    """As if `SIMPLE_JWT` named it."""

    def use(view, serializer):
        monkeypatch.setattr(sys.modules[__name__], "Serializer", serializer, raising=False)
        view = getattr(simple_jwt.views, view)
        monkeypatch.setattr(view, "_serializer_class", f"{__name__}.Serializer")

    return use


@pytest.fixture
def guard():
    return settings.REDIS_JWT_GUARD


@pytest.fixture
def user():
    return get_user_model().objects.create_user(fresh(), password="right")


def post(path, headers=None, **body):
    return Client().post(f"/api/token/{path}", body, "application/json", headers=headers)


def log_in(user, password="right"):
    return post("", {"User-Agent": "Firefox"}, username=user.username, password=password)


def status_of(access):
    return Client().get("/me/", headers=bearer(access)).status_code


def change_password(user):
    stored = type(user).objects.get(pk=user.pk)
    stored.set_password("new")
    stored.save()


def test_a_login_starts_a_session(guard, user):
    guard.set_version(user.pk, 3)
    assert log_in(user, "wrong").status_code == 401
    pair = log_in(user).json()
    (session,) = guard.sessions(user.pk)
    for claims in map(claims_of, pair.values()):
        assert (claims["sid"], claims["tv"], claims["sub"]) == (session.session, 3, str(user.pk))
    assert (session.info, session.ends - session.active) == ("Firefox", (86_400 + 300) * 1000)
    assert Client().get("/me/", headers=bearer(pair["access"])).json() == {"name": user.username}
    assert [status_of(pair["refresh"]), Client().get("/me/").status_code] == [401, 401]


def test_a_ban_ends_tokens_and_logins(guard, user):
    access = log_in(user).json()["access"]
    guard.ban(user.pk)
    response = Client().get("/me/", headers=bearer(access))
    assert (response.status_code, response["WWW-Authenticate"]) == (401, 'Bearer realm="api"')
    assert response.json()["code"] == "token_not_valid"
    assert [log_in(user).status_code, log_in(user, "wrong").status_code] == [403, 401]


@pytest.mark.parametrize("rotates", [False, True])
def test_a_bumped_token_cannot_be_refreshed(guard, user, simple_jwt, request, rotates):
    if rotates:
        request.getfixturevalue("rotation")
    guarded, stock = log_in(user).json()["refresh"], simple_jwt.tokens.RefreshToken.for_user(user)
    guard.bump_version(user.pk)
    for refresh in [guarded, str(stock)]:
        assert post("refresh/", refresh=refresh).status_code == 401


def test_a_bumped_token_is_not_verified(guard, user):
    tokens = log_in(user).json().values()
    assert [post("verify/", token=f" {text}\n").status_code for text in tokens] == [200, 200]
    guard.bump_version(user.pk)
    assert [post("verify/", token=text).status_code for text in tokens] == [401, 401]


def test_a_login_loses_to_a_password_change(user, monkeypatch):
    check_password = type(user).check_password

    def check_and_be_overtaken(self, password):
        is_right = check_password(self, password)
        change_password(user)
        return is_right

    with monkeypatch.context() as patch:
        patch.setattr(type(user), "check_password", check_and_be_overtaken)
        assert log_in(user).status_code == 401
    assert status_of(log_in(user, "new").json()["access"]) == 200


def test_a_login_loses_to_a_password_change_while_it_signs(user, simple_jwt, use_serializer):
    class Overtaken(simple_jwt.serializers.TokenObtainPairSerializer):
        @classmethod
        def get_token(cls, user):
            change_password(user)
            return super().get_token(user)

    use_serializer("TokenObtainPairView", Overtaken)
    assert log_in(user).status_code == 401


def test_a_login_that_upgrades_the_hash_is_no_password_change(user):
    hashers = ["django.contrib.auth.hashers.ScryptPasswordHasher", *settings.PASSWORD_HASHERS]
    access = log_in(user).json()["access"]
    with override_settings(PASSWORD_HASHERS=hashers):
        assert log_in(user).status_code == 200
    user.refresh_from_db()
    assert user.password.startswith("scrypt")
    assert status_of(access) == 200


def set_in_the_admin(user):
    boss = Client()
    boss.force_login(type(user).objects.create_superuser(fresh()))
    form = {"password1": "a long new one", "password2": "a long new one", "usable_password": "true"}
    assert boss.post(f"/admin/auth/user/{user.pk}/password/", form).status_code == 302


def set_as_a_hash(user):
    user.password = make_password("new")
    user.save(update_fields=["password"])


def deactivate_and_reactivate(user):
    for user.is_active in [False, True]:
        user.save()


def delete_and_create_again(user):
    number = user.pk
    user.delete()
    type(user).objects.create_user(fresh(), pk=number)


@pytest.mark.parametrize(
    "change", [set_in_the_admin, set_as_a_hash, deactivate_and_reactivate, delete_and_create_again]
)
def test_a_change_of_the_account_ends_its_tokens(user, simple_jwt, change):
    accesses = [log_in(user).json()["access"], simple_jwt.tokens.AccessToken.for_user(user)]
    change(user)
    assert list(map(status_of, accesses)) == [401, 401]


def test_a_change_that_is_harmless_unsaved_or_rolled_back_ends_nothing(user):
    access = log_in(user).json()["access"]
    user.email = "alice@example.com"
    user.save()
    with transaction.atomic():
        change_password(user)
        transaction.set_rollback(True)
    user.set_password("new")
    user.is_active = False
    user.save(update_fields=["email"])
    assert status_of(access) == 200


def test_a_password_is_not_changed_while_its_tokens_cannot_be_ended(user, own_server):
    own_server.kill()
    with override_settings(REDIS_JWT_GUARD=Guard.from_url(own_server.url)):
        with pytest.raises(GuardError):
            change_password(user)
        user.save()
    assert log_in(user).status_code == 200


def test_a_refresh_loses_to_a_bump_while_it_signs(guard, user, simple_jwt, use_serializer):
    class Overtaken(simple_jwt.serializers.TokenRefreshSerializer):
        def validate(self, attrs):
            guard.bump_version(user.pk)
            return super().validate(attrs)

    use_serializer("TokenRefreshView", Overtaken)
    refresh = simple_jwt.tokens.RefreshToken.for_user(user)
    assert post("refresh/", refresh=str(refresh)).status_code == 401


def test_without_rotation_a_refresh_token_works_again(user):
    refresh = log_in(user).json()["refresh"]
    for _ in range(2):
        assert status_of(post("refresh/", refresh=refresh).json()["access"]) == 200


@pytest.mark.usefixtures("rotation")
def test_a_replay_ends_its_session(user):
    first, other = log_in(user).json(), log_in(user).json()
    assert post("refresh/", refresh=first["access"]).status_code == 401
    assert status_of(first["access"]) == 200
    second = post("refresh/", refresh=first["refresh"]).json()
    other_tab = post("refresh/", refresh=first["refresh"]).json()
    assert [status_of(second["access"]), status_of(other_tab["access"])] == [200, 200]
    with override_settings(REDIS_JWT_GRACE_SECONDS=0):
        assert post("refresh/", refresh=first["refresh"]).status_code == 401
    assert post("refresh/", refresh=second["refresh"]).status_code == 401
    assert [status_of(second["access"]), status_of(other["access"])] == [401, 200]


@pytest.mark.usefixtures("rotation")
def test_the_replay_of_a_stock_token_ends_its_users_tokens(user, simple_jwt):
    refresh = str(simple_jwt.tokens.RefreshToken.for_user(user))
    thief = post("refresh/", refresh=refresh).json()
    with override_settings(REDIS_JWT_GRACE_SECONDS=0):
        assert post("refresh/", refresh=refresh).status_code == 401
    assert status_of(thief["access"]) == 401


@pytest.mark.parametrize("rotates", [False, True])
def test_a_login_from_before_the_move_gets_one_session(guard, user, simple_jwt, request, rotates):
    if rotates:
        request.getfixturevalue("rotation")
    old, other = (str(simple_jwt.tokens.RefreshToken.for_user(user)) for _ in range(2))
    tabs = [post("refresh/", refresh=old).json()["access"] for _ in range(2)]
    (listed,) = guard.sessions(user.pk)
    assert [claims_of(access)["sid"] for access in tabs] == [listed.session] * 2
    assert post("logout/", headers=bearer(tabs[0])).status_code == 204
    assert [status_of(tabs[1]), post("refresh/", refresh=old).status_code] == [401, 401]
    assert status_of(post("refresh/", refresh=other).json()["access"]) == 200


def test_a_bound_token_needs_a_fresh_proof(user):
    with override_settings(REDIS_JWT_ORIGIN=ORIGIN):
        claims = {"token_type": "access", "user_id": user.pk}
        assert_takes_dpop(lambda path, headers: Client().get(path, headers=headers), **claims)


def test_a_deleted_user_cannot_refresh(user):
    refresh = log_in(user).json()["refresh"]
    user.delete()
    assert post("refresh/", refresh=refresh).status_code == 401


@pytest.mark.parametrize("by", ["refresh", "access", "expired access"])
def test_a_logout_ends_one_devices_tokens(user, by):
    phone, laptop = log_in(user).json(), log_in(user).json()
    expired = token(**claims_of(phone["access"]) | {"jti": fresh(), "exp": time.time() - 1})
    request = {
        "refresh": {"refresh": phone["refresh"]},
        "access": {"headers": bearer(phone["access"])},
        "expired access": {"headers": bearer(expired)},
    }[by]
    assert [post("logout/", **request).status_code for _ in range(2)] == [204, 204]
    assert [status_of(phone["access"]), status_of(laptop["access"])] == [401, 200]
    assert post("refresh/", refresh=phone["refresh"]).status_code == 401


def test_a_logout_with_a_stock_token_ends_its_users_tokens_once(user, simple_jwt):
    refresh = simple_jwt.tokens.RefreshToken.for_user(user)
    access = str(refresh.access_token)
    assert status_of(access) == 200
    assert post("logout/", refresh=str(refresh)).status_code == 204
    assert status_of(access) == 401
    later = log_in(user).json()["access"]
    assert post("logout/", refresh=str(refresh)).status_code == 401
    assert status_of(later) == 200


def test_a_logout_needs_a_real_token(user):
    access = log_in(user).json()["access"]
    forged = token(secret=fresh() * 4, **claims_of(access))
    for request in [{}, {"refresh": forged}, {"refresh": "ü"}, {"headers": bearer("ü")}]:
        assert post("logout/", **request).status_code == 401
    assert status_of(access) == 200


def test_the_session_options_apply(user):
    with override_settings(REDIS_JWT_SESSION={"max": 1}):
        accesses = [log_in(user).json()["access"] for _ in range(2)]
    assert list(map(status_of, accesses)) == [401, 200]
    with override_settings(REDIS_JWT_SESSION={"max": 1, "when_full": "reject"}):
        assert log_in(user).status_code == 403


def test_the_projects_login_serializer_applies(guard, user, simple_jwt, use_serializer):
    class Own(simple_jwt.serializers.TokenObtainPairSerializer):
        @classmethod
        def get_token(cls, user):
            token = super().get_token(user)
            token["name"] = user.username
            return token

        def validate(self, attrs):
            return super().validate(attrs) | {"again": str(self.get_token(self.user))}

    use_serializer("TokenObtainPairView", Own)
    tokens = log_in(user).json()
    assert claims_of(tokens["access"])["name"] == user.username
    assert [listed.session for listed in guard.sessions(user.pk)] == [
        claims_of(tokens["again"])["sid"]
    ]


def test_the_refresh_token_that_is_checked_is_the_one_that_is_used(
    guard, user, simple_jwt, use_serializer
):
    class FromCookie(simple_jwt.serializers.TokenRefreshSerializer):
        def validate(self, attrs):
            return super().validate({"refresh": self.context["request"].COOKIES["refresh"]})

    use_serializer("TokenRefreshView", FromCookie)
    revoked, good = log_in(user).json()["refresh"], log_in(user).json()["refresh"]
    guard.revoke(revoked)
    assert post("refresh/", {"Cookie": f"refresh={good}"}, refresh=revoked).status_code == 200
    assert post("refresh/", {"Cookie": f"refresh={revoked}"}, refresh=good).status_code == 401


def test_a_serializer_that_goes_round_the_module_is_an_error(user, simple_jwt, use_serializer):
    def skipping(base):
        return type("Own", (base,), {"validate": lambda *_: {"access": "unchecked"}})

    serializers = simple_jwt.serializers
    use_serializer("TokenObtainPairView", skipping(serializers.TokenObtainPairSerializer))
    with pytest.raises(ImproperlyConfigured, match="get_token"):
        log_in(user)
    use_serializer("TokenRefreshView", skipping(serializers.TokenRefreshSerializer))
    with pytest.raises(ImproperlyConfigured, match="token_class"):
        post("refresh/", refresh="any")


def test_a_login_of_the_projects_own(guard, user):
    from redis_jwt_guard.django.login import start_session

    refresh = start_session(RequestFactory().post("/"), user)
    assert status_of(refresh.access_token) == 200
    assert guard.end_session(user.pk, refresh["sid"], owned=True)
    assert status_of(refresh.access_token) == 401


def test_an_outage_gets_503_everywhere(user, own_server):
    pair = log_in(user).json()
    own_server.kill()
    with override_settings(REDIS_JWT_GUARD=Guard.from_url(own_server.url)):
        for response in [
            Client().get("/me/", headers=bearer(pair["access"])),
            log_in(user),
            post("refresh/", refresh=pair["refresh"]),
            post("verify/", token=pair["access"]),
            post("logout/", refresh=pair["refresh"]),
        ]:
            assert (response.status_code, response["Retry-After"]) == (503, "1")


def test_a_missing_guard_is_named(user):
    with (
        override_settings(REDIS_JWT_GUARD=None),
        pytest.raises(ImproperlyConfigured, match="REDIS_JWT_GUARD"),
    ):
        log_in(user)
