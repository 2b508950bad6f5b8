"""What every adapter must answer once it has an origin."""

from .tokens import Holder, bearer, token

ORIGIN = "https://api.example.com"
PATH = "/me/alice%40example.com"


def assert_takes_dpop(get, **claims):
    def outcome(headers):
        response = get(f"{PATH}?page=2", headers)
        challenge = response.headers.get("WWW-Authenticate", "")
        error = challenge.partition('error="')[2].partition('"')[0]
        return response.status_code, challenge.startswith("DPoP") and error

    holder, thief, url = Holder(), Holder(), ORIGIN + PATH
    bound = token(cnf=holder.cnf, **claims)
    headers = holder.headers(bound, url)
    assert outcome(headers) == (200, False)
    for bad_proof in [
        headers,
        {"Authorization": f"DPoP {bound}"},
        holder.headers(bound, f"{ORIGIN}/me/bob"),
        holder.headers(bound, f"http://testserver{PATH}"),
    ]:
        assert outcome(bad_proof) == (401, "invalid_dpop_proof")
    assert outcome(thief.headers(bound, url)) == (401, "invalid_token")
    assert outcome(bearer(bound)) == (401, False)
    assert outcome(bearer(token(**claims))) == (200, False)
