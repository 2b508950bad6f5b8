//! Each section of `docs/issuers.md`, on tokens and keys of that issuer's shape.

use redis_jwt::base::setting::Value as _;
use redis_jwt::keys::KeyUrl;
use serde_json::Value;
use testkit::*;

use super::{blocks, call, read, sections};
use crate::issuer::{Answer, Issuer};

/// Its token belongs to the user 42. Where it has them, its id is `t1` and its session `s1`.
struct Shape {
    signer: Signer,
    /// As the issuer publishes or stores them.
    keys: String,
    access: Value,
    /// Changes that give tokens which the same keys sign, and which must not pass.
    others: Vec<Value>,
}

impl Shape {
    fn jwks(algorithm: &str, access: Value, others: &[Value]) -> Self {
        let signer = Signer::new(algorithm).kid("k1");
        Self { keys: Signer::jwks(&[&signer]), signer, access, others: others.into() }
    }

    fn hmac(access: Value, others: &[Value]) -> Self {
        Self {
            signer: Signer::new("HS256"),
            keys: format!("{SECRET}\n"),
            access,
            others: others.into(),
        }
    }

    fn with_keys(self, keys: impl FnOnce(&Signer) -> String) -> Self {
        Self { keys: keys(&self.signer), ..self }
    }

    fn token(&self, changes: Value) -> String {
        let times = json!({"iat": now() - 5, "exp": now() + 900});
        self.signer.sign(&merged(merged(times, self.access.clone()), changes).to_string())
    }
}

fn shape(title: &str) -> Shape {
    let supabase = json!({"iss": "https://PROJECT.supabase.co/auth/v1", "aud": "authenticated",
        "sub": "42", "session_id": "s1", "role": "authenticated"});
    let anon = json!({"iss": "supabase", "aud": null, "sub": null, "role": "anon"});
    match title {
        "Keycloak" => Shape::jwks(
            "RS256",
            json!({"iss": "https://sso.example.com/realms/shop", "aud": ["orders", "account"],
                "sub": "42", "jti": "t1", "sid": "s1", "typ": "Bearer", "azp": "shop"}),
            &[json!({"typ": "ID"}), json!({"typ": "Offline", "exp": null})],
        )
        .with_keys(|signer| {
            let encrypts = json!({"use": "enc", "alg": "RSA-OAEP", "kid": "k2"});
            let signs = json!({"use": "sig", "alg": "RS256"});
            let keys = [merged(Signer::new("RS256").jwk(), encrypts), merged(signer.jwk(), signs)];
            json!({"keys": keys}).to_string()
        }),
        "Auth0" => Shape::jwks(
            "RS256",
            json!({"iss": "https://shop.eu.auth0.com/", "sub": "42",
                "aud": ["https://api.example.com", "https://shop.eu.auth0.com/userinfo"]}),
            &[json!({"aud": "CLIENT"})],
        ),
        "Amazon Cognito" => Shape::jwks(
            "RS256",
            json!({"iss": "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_POOL", "sub": "42",
                "jti": "t1", "origin_jti": "s1", "client_id": "CLIENT", "token_use": "access"}),
            &[json!({"token_use": "id", "aud": "CLIENT"}), json!({"client_id": "OTHER"})],
        ),
        "Microsoft Entra ID" => Shape::jwks(
            "RS256",
            json!({"iss": "https://login.microsoftonline.com/TENANT/v2.0", "aud": "API",
                "sub": "pairwise", "oid": "42", "uti": "t1", "iat": now() - 300, "nbf": now() - 300}),
            &[
                json!({"aud": "CLIENT"}),
                json!({"iss": "https://login.microsoftonline.com/OTHER/v2.0"}),
            ],
        ),
        "Firebase" => Shape::jwks(
            "RS256",
            json!({"iss": "https://securetoken.google.com/PROJECT", "aud": "PROJECT", "sub": "42"}),
            &[json!({"iss": "https://securetoken.google.com/OTHER", "aud": "OTHER"})],
        )
        .with_keys(|signer| json!({"k1": signer.certificate()}).to_string()),
        "Supabase" => Shape::jwks("ES256", supabase, &[anon]),
        "Supabase with a JWT secret" => Shape::hmac(supabase, &[anon]),
        "Django Simple JWT" => Shape::hmac(
            json!({"token_type": "access", "jti": "t1", "user_id": 42}),
            &[json!({"token_type": "refresh"})],
        ),
        "Flask-JWT-Extended" => Shape::hmac(
            json!({"type": "access", "fresh": false, "jti": "t1", "sub": "42", "nbf": now() - 5}),
            &[json!({"type": "refresh"})],
        ),
        "Laravel Passport" => {
            // Two months into its year, so the default max-ttl would refuse it.
            let issued = (now() - 60 * 86_400) as f64 + 0.123_456;
            let access = json!({"aud": "1", "jti": "t1", "sub": "42", "scopes": [],
                "iat": issued, "nbf": issued, "exp": issued + 365.0 * 86_400.0});
            let signer = Signer::rsa("RS256", 4096);
            Shape { keys: signer.public_pem(), signer, access, others: Vec::new() }
        }
        "NestJS" => Shape::hmac(json!({"sub": 42, "username": "alice", "exp": null}), &[]),
        _ => panic!("there is no shape for {title}"),
    }
}

/// A key URL is only parsed. The server gets the stand-in's.
fn configured(lines: &str, keys: &str, stand_in: &Issuer) -> Server {
    let add = |setup: Setup, line: &str| match line.split_once(' ').unwrap() {
        (name @ "jwt.jwks-url", url) => {
            KeyUrl::parse(url).unwrap();
            setup.line(&format!("{name} {}", stand_in.url()))
        }
        (name, _) if name.ends_with("-file") => {
            setup.file("keys", keys).line(&format!("{name} keys"))
        }
        _ => setup.line(line),
    };
    let server = lines.lines().fold(Setup::without_keys(), add).start();
    server.await_info("jwt_keys", "1");
    server
}

#[test]
fn each_issuers_lines_accept_its_access_tokens_and_revoke_them() {
    let page = read("docs/issuers.md");
    assert_eq!(sections(&page).len(), 11);
    for (title, section) in sections(&page) {
        let shape = shape(title);
        let stand_in = Issuer::http(Answer::Body(shape.keys.clone()));
        let server = configured(blocks(section, "conf")[0], &shape.keys, &stand_in);
        let check = |token: &str| server.word(&call(section).replace("$token", token));
        for other in &shape.others {
            assert_has!(check(&shape.token(other.clone())), "wrong-");
        }

        let (token, has) = (shape.token(json!({})), |name| shape.access.to_string().contains(name));
        for (applies, command, status) in [
            (true, format!("JWT.REVOKE {token}"), "revoked"),
            (has("\"t1\""), "JWT.REVOKEID 42 t1".into(), "revoked"),
            (has("\"s1\""), "JWT.ENDSESSION 42 s1".into(), "revoked"),
            (true, "JWT.BUMPVER 42".into(), "stale-version"),
        ] {
            server.ok("FLUSHALL");
            assert_eq!(check(&token), "valid", "{title}: {}", server.check(&token));
            if applies {
                assert_eq!(server.ask(&command), "1");
                assert_eq!(check(&token), status, "{title}: {command}");
            }
        }
    }
}
