import base64
import hashlib
import json
import secrets
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

SECRET = secrets.token_hex(32)


def fresh():
    """A subject, a session or an id that no other test uses."""
    return secrets.token_hex(8)


def token(secret=SECRET, headers=None, **claims):
    """A claim that is None is left out."""
    now = int(time.time())
    claims = {"sub": fresh(), "jti": fresh(), "iat": now - 5, "exp": now + 900} | claims
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, secret, headers=headers)


def logout_token(**claims):
    events = {"http://schemas.openid.net/event/backchannel-logout": {}}
    return token(iss="sso", aud="shop", events=events, **claims)


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


class Holder:
    """A DPoP client."""

    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._jwk = jwt.algorithms.ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        self.cnf = {"jkt": _hashed(json.dumps(self._jwk, sort_keys=True, separators=(",", ":")))}

    def proof(self, bound, url, method="GET"):
        claims = {"jti": fresh(), "htm": method, "htu": url, "ath": _hashed(bound)}
        header = {"typ": "dpop+jwt", "jwk": self._jwk}
        return jwt.encode(claims | {"iat": int(time.time())}, self._key, "ES256", header)

    def headers(self, bound, url):
        return {"Authorization": f"DPoP {bound}", "DPoP": self.proof(bound, url)}


def _hashed(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
