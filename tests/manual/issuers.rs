//! Each row and each section of `docs/issuers.md`, on tokens and keys of that issuer's shape.

use redis_jwt::base::setting::Value as _;
use redis_jwt::keys::KeyUrl;
use serde_json::Value;
use testkit::*;

use super::{blocks, calls, read, sections};

const PAGE: &str = "docs/issuers.md";

/// Its token belongs to the user 42. Where it has them, its id is `t1` and its session `s1`.
struct Shape {
    signer: Signer,
    /// As the issuer publishes or stores them.
    keys: String,
    access: Value,
    /// Changes that give tokens which the same keys sign, and which must not pass.
    others: Vec<Value>,
    /// The header's `typ`.
    typ: &'static str,
    /// Changes that take away a right which the section's further calls demand.
    too_few_rights: Vec<Value>,
    /// Whom its logout token names, if it sends one.
    logout: Option<Value>,
}

impl Shape {
    fn new(signer: Signer, keys: String, access: Value, others: &[Value]) -> Self {
        let others = others.into();
        Self { signer, keys, access, others, typ: "JWT", too_few_rights: Vec::new(), logout: None }
    }

    fn jwks(algorithm: &str, access: Value, others: &[Value]) -> Self {
        let signer = Signer::new(algorithm).kid("k1");
        let keys = Signer::jwks(&[&signer]);
        Self::new(signer, keys, access, others)
    }

    fn hmac(access: Value, others: &[Value]) -> Self {
        Self::new(Signer::new("HS256"), format!("{SECRET}\n"), access, others)
    }

    fn with_keys(self, keys: impl FnOnce(&Signer) -> String) -> Self {
        Self { keys: keys(&self.signer), ..self }
    }

    fn with_typ(self, typ: &'static str) -> Self {
        Self { typ, ..self }
    }

    fn forbidden_with(self, changes: &[Value]) -> Self {
        Self { too_few_rights: changes.into(), ..self }
    }

    fn with_logout(self, names: Value) -> Self {
        Self { logout: Some(names), ..self }
    }

    fn token(&self, changes: Value) -> String {
        let times = json!({"iat": now() - 5, "exp": now() + 900});
        let payload = merged(merged(times, self.access.clone()), changes).to_string();
        let header = json!({"alg": self.signer.alg, "typ": self.typ});
        let header = merged(header, json!({"kid": self.signer.kid}));
        self.signer.sign_under(&header.to_string(), payload)
    }

    /// A token of the same user, from another login.
    fn other_device(&self) -> String {
        let access =
            self.access.to_string().replace("\"t1\"", "\"t2\"").replace("\"s1\"", "\"s2\"");
        self.token(merged(serde_json::from_str(&access).unwrap(), json!({"device": "other"})))
    }

    fn logout_token(&self) -> Option<String> {
        let usual = json!({"iss": self.access["iss"], "aud": "CLIENT", "jti": "l1", "iat": now(),
            "events": {"http://schemas.openid.net/event/backchannel-logout": {}}});
        Some(self.signer.sign(&merged(usual, self.logout.clone()?).to_string()))
    }
}

fn shape(title: &str) -> Shape {
    let supabase = json!({"iss": "https://PROJECT.supabase.co/auth/v1", "aud": "authenticated",
        "sub": "42", "session_id": "s1", "role": "authenticated"});
    let anon = json!({"iss": "supabase", "aud": null, "sub": null, "role": "anon"});
    let user_and_session = json!({"sub": "42", "sid": "s1", "exp": now() + 120});
    match title {
        "Keycloak" => Shape::jwks(
            "RS256",
            json!({"iss": "https://sso.example.com/realms/shop", "aud": ["orders", "account"],
                "sub": "42", "jti": "t1", "sid": "s1", "typ": "Bearer", "azp": "CLIENT",
                "scope": "openid orders:read", "realm_access": {"roles": ["offline_access", "staff"]}}),
            &[json!({"typ": "ID"}), json!({"typ": "Offline", "exp": null})],
        )
        .forbidden_with(&[json!({"scope": "openid"}), json!({"realm_access": {"roles": ["guest"]}})])
        .with_logout(user_and_session)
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
        )
        .with_logout(user_and_session),
        "Okta" => Shape::jwks(
            "RS256",
            json!({"iss": "https://shop.okta.com/oauth2/default", "aud": "api://default", "ver": 1,
                "sub": "alice@example.com", "uid": "42", "jti": "t1", "cid": "CLIENT",
                "scp": ["openid", "orders:read"]}),
            &[json!({"aud": "CLIENT", "sub": "42", "uid": null, "scp": null})],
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
                "sub": "pairwise", "oid": "42", "uti": "t1", "iat": now() - 300, "nbf": now() - 300,
                "scp": "profile orders.read", "roles": ["Orders.Admin"]}),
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
        "Clerk" => Shape::jwks(
            "RS256",
            json!({"iss": "https://clerk.example.com", "azp": "https://shop.example.com", "sub": "42",
                "jti": "t1", "sid": "s1", "nbf": now() - 15, "v": 2}),
            &[json!({"azp": "https://other.example.com"})],
        ),
        "Supabase" => Shape::jwks("ES256", supabase, &[anon]),
        "Supabase with a JWT secret" => Shape::hmac(supabase, &[anon]),
        "Zitadel" => Shape::jwks(
            "RS256",
            json!({"iss": "https://shop.zitadel.cloud", "aud": ["CLIENT", "PROJECT"], "sub": "42",
                "jti": "t1", "client_id": "CLIENT", "nbf": now() - 5,
                "urn:zitadel:iam:org:project:roles": {"admin": {"ORG": "shop.example.com"}}}),
            &[json!({"jti": null, "azp": "CLIENT", "sid": "s1", "auth_time": now() - 5})],
        )
        .forbidden_with(&[
            json!({"urn:zitadel:iam:org:project:roles": {"user": {"ORG": "shop.example.com"}}}),
            json!({"urn:zitadel:iam:org:project:roles": {"admin": {"OTHER": "other.example.com"}}}),
        ])
        .with_logout(user_and_session),
        "authentik" => Shape::jwks(
            "RS256",
            json!({"iss": "https://sso.example.com/application/o/shop/", "aud": "CLIENT", "sub": "42",
                "sid": "s1", "auth_time": now() - 5, "azp": "CLIENT", "uid": "t1"}),
            &[json!({"azp": null, "uid": null})],
        )
        .with_logout(json!({"sub": "42", "sid": "s1"})),
        "Ory Hydra" => Shape::jwks(
            "RS256",
            json!({"iss": "https://hydra.example.com", "aud": ["https://api.example.com"], "sub": "42",
                "jti": "t1", "client_id": "CLIENT", "nbf": now() - 5,
                "scp": ["openid", "orders:read"], "ext": {"roles": ["admin"]}}),
            &[json!({"aud": ["CLIENT"], "sid": "s1", "scp": null})],
        )
        .with_logout(json!({"sid": "s1", "aud": ["CLIENT"]})),
        "oidc-provider" => Shape::jwks(
            "RS256",
            json!({"iss": "https://sso.example.com", "aud": "https://api.example.com", "sub": "42",
                "jti": "t1", "client_id": "CLIENT", "scope": "orders:read"}),
            &[json!({"aud": "CLIENT", "jti": null})],
        )
        .with_typ("at+jwt")
        .with_logout(user_and_session),
        "better-auth" => Shape::jwks(
            "EdDSA",
            json!({"iss": "https://shop.example.com", "aud": "https://shop.example.com", "sub": "42",
                "id": "42", "email": "alice@example.com", "emailVerified": false}),
            &[],
        ),
        "Kubernetes service accounts" => Shape::jwks(
            "RS256",
            json!({"iss": "https://kubernetes.default.svc.cluster.local", "aud": ["orders"],
                "sub": "42", "jti": "t1", "nbf": now() - 5,
                "kubernetes.io": {"namespace": "shop", "pod": {"name": "checkout-0", "uid": "s1"}}}),
            &[json!({"aud": ["https://kubernetes.default.svc.cluster.local"]})],
        )
        .forbidden_with(&[json!({"kubernetes.io": {"namespace": "other"}})]),
        "Django Simple JWT" => Shape::hmac(
            json!({"token_type": "access", "jti": "t1", "user_id": "42"}),
            &[json!({"token_type": "refresh"})],
        ),
        "Flask-JWT-Extended" => Shape::hmac(
            json!({"type": "access", "fresh": false, "jti": "t1", "sub": "42", "nbf": now() - 5}),
            &[json!({"type": "refresh"})],
        ),
        "Laravel Passport" => {
            // Two months into its year, so the default max-ttl would refuse it.
            let issued = (now() - 60 * 86_400) as f64 + 0.123_456;
            let access = json!({"aud": "1", "jti": "t1", "sub": "42", "scopes": ["orders:read"],
                "iat": issued, "nbf": issued, "exp": issued + 365.0 * 86_400.0});
            let signer = Signer::rsa("RS256", 4096);
            let keys = signer.public_pem();
            Shape::new(signer, keys, access, &[]).forbidden_with(&[json!({"scopes": []})])
        }
        "NestJS" => Shape::hmac(json!({"sub": 42, "username": "alice", "exp": null}), &[]),
        "devise-jwt" => Shape::hmac(
            json!({"sub": "42", "scp": "user", "jti": "t1"}),
            &[json!({"scp": "admin"})],
        ),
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
        (name @ "jwt.refresh-secret-file", _) => {
            setup.file("refresh", SECRET.to_uppercase()).line(&format!("{name} refresh"))
        }
        (name, _) if name.ends_with("-file") => {
            setup.file("keys", keys).line(&format!("{name} keys"))
        }
        _ => setup.line(line),
    };
    let server = lines.lines().fold(Setup::without_keys(), add).start();
    server.await_info("jwt_fetching", "0");
    server
}

fn demands_rights(call: &str) -> bool {
    call.contains(" SCOPE ") || call.contains(" ANYOF ")
}

/// A server with the lines of one section, and the keys of that section's shape.
struct Recipe {
    title: String,
    section: String,
    shape: Shape,
    server: Server,
    _stand_in: Issuer,
}

impl Recipe {
    fn start(title: &str) -> Self {
        let page = read(PAGE);
        let (_, section) = sections(&page).into_iter().find(|(own, _)| *own == title).unwrap();
        let shape = shape(title);
        let stand_in = Issuer::http(Answer::Body(shape.keys.clone()));
        let server = configured(blocks(section, "conf")[0], &shape.keys, &stand_in);
        Self { title: title.into(), section: section.into(), shape, server, _stand_in: stand_in }
    }

    fn check(&self, token: &str) -> String {
        let call = calls(&self.section).find(|call| !demands_rights(call));
        self.server.word(&call.unwrap_or("JWT.CHECK $token").replace("$token", token))
    }

    /// Which of a user's two tokens the command ends, with nothing else stored.
    #[track_caller]
    fn ends(&self, command: &str, tokens: &[String; 2]) -> [bool; 2] {
        let title = &self.title;
        self.server.ok("FLUSHALL");
        self.server.number("JWT.ADOPT *");
        for token in tokens {
            assert_eq!(self.check(token), "valid", "{title}: {}", self.server.check(token));
        }
        let reply = self.server.word(command);
        let ended = tokens.each_ref().map(|token| match self.check(token).as_str() {
            "valid" => false,
            "revoked" | "stale-version" => true,
            other => panic!("{title}: {other} after {command}"),
        });
        let expected = if ended.contains(&true) { "1" } else { "JWTNOEFFECT" };
        assert_eq!(reply, expected, "{title}: {command}");
        ended
    }

    fn assert_takes_access_tokens_only(&self) {
        for other in &self.shape.others {
            assert_has!(self.check(&self.shape.token(other.clone())), "wrong-");
        }
    }

    fn assert_further_calls_demand_rights(&self) {
        let (title, too_few_rights) = (&self.title, &self.shape.too_few_rights);
        let calls: Vec<_> = calls(&self.section).filter(|call| demands_rights(call)).collect();
        assert_eq!(calls.is_empty(), too_few_rights.is_empty(), "{title}");
        for call in calls {
            let check = |changes: &Value| {
                self.server.word(&call.replace("$token", &self.shape.token(changes.clone())))
            };
            assert_eq!(check(&json!({})), "valid", "{title}");
            for changes in too_few_rights {
                assert_eq!(check(changes), "forbidden", "{title}: {changes}");
            }
        }
    }

    fn assert_ends_a_token_and_a_user(&self, tokens: &[String; 2]) {
        let title = &self.title;
        assert_eq!(
            self.ends(&format!("JWT.REVOKE {}", tokens[0]), tokens),
            [true, false],
            "{title}"
        );
        assert_eq!(self.ends("JWT.BUMPVER 42", tokens), [true, true], "{title}");
        if self.shape.access.to_string().contains("\"t1\"") {
            assert_eq!(self.ends("JWT.REVOKEID 42 t1", tokens), [true, false], "{title}");
        }
    }

    /// The table's cells on a session and on single sign-out, as the server bears them out.
    fn observed_cells(&self, tokens: &[String; 2]) -> [&'static str; 2] {
        let logout = self.shape.logout_token();
        let sign_out = match logout.map(|token| self.ends(&format!("JWT.LOGOUT {token}"), tokens)) {
            None => "",
            Some([true, false]) => "that session",
            Some([true, true]) => "all sessions",
            Some([false, false]) => "nothing",
            Some([false, true]) => "the wrong session",
        };
        let ends_session = self.ends("JWT.ENDSESSION 42 s1", tokens) == [true, false];
        [if ends_session { "yes" } else { "no" }, sign_out]
    }
}

#[test]
fn each_issuers_lines_accept_its_access_tokens_and_end_what_the_table_says() {
    let page = read(PAGE);
    assert_eq!(sections(&page).len(), 20);
    for (title, _) in sections(&page) {
        let link = format!("[{title}](#{})", title.to_lowercase().replace(' ', "-"));
        let row = page.lines().find(|line| line.starts_with('|') && line.contains(&link));
        let cells: Vec<_> = row.expect(title).split('|').map(str::trim).collect();
        let recipe = Recipe::start(title);
        let tokens = [recipe.shape.token(json!({})), recipe.shape.other_device()];
        recipe.assert_ends_a_token_and_a_user(&tokens);
        assert_eq!(cells[2..4], recipe.observed_cells(&tokens), "{title}");
        recipe.server.ok("FLUSHALL");
        recipe.server.number("JWT.ADOPT *");
        recipe.assert_takes_access_tokens_only();
        recipe.assert_further_calls_demand_rights();
    }
}

#[test]
fn nests_two_secrets_tell_its_two_kinds_apart() {
    let recipe = Recipe::start("NestJS");
    let access = recipe.shape.token(json!({}));
    let refresh = Signer::with_secret("HS256", SECRET.to_uppercase()).token(json!({"sub": 42}));
    let consume = |token| recipe.server.word(&format!("JWT.CONSUME {token}"));
    assert_eq!([recipe.check(&refresh), consume(&access)], ["wrong-claim"; 2]);
    assert_eq!([recipe.check(&access), consume(&refresh)], ["valid"; 2]);
}

#[test]
fn keycloaks_next_login_may_have_an_ended_sid() {
    let recipe = Recipe::start("Keycloak");
    assert_eq!(recipe.server.ask("JWT.ENDSESSION 42 s1"), "1");
    let logged_in_at =
        |at| recipe.check(&recipe.shape.token(json!({"iat": now() + 5, "auth_time": at})));
    assert_eq!([now() - 5, now() + 5].map(logged_in_at), ["revoked", "valid"]);
}

#[test]
fn with_sid_added_a_logout_ends_one_device() {
    for title in ["Ory Hydra", "oidc-provider"] {
        let recipe = Recipe::start(title);
        let tokens = ["s1", "s2"].map(|sid| recipe.shape.token(json!({"sid": sid, "jti": sid})));
        let logout = format!("JWT.LOGOUT {}", recipe.shape.logout_token().unwrap());
        assert_eq!(recipe.ends(&logout, &tokens), [true, false], "{title}");
    }
}

#[test]
fn oidc_providers_next_login_may_have_an_ended_sid() {
    let recipe = Recipe::start("oidc-provider");
    assert_eq!(recipe.server.ask("JWT.ENDSESSION 42 s1"), "1");
    let issued_at = |iat| recipe.check(&recipe.shape.token(json!({"sid": "s1", "iat": iat})));
    assert_eq!([now() - 5, now() + 5].map(issued_at), ["revoked", "valid"]);
}

#[test]
fn laravels_clock_may_be_a_little_ahead() {
    let (recipe, ahead) = (Recipe::start("Laravel Passport"), now() as f64 + 3.5);
    assert_eq!(recipe.check(&recipe.shape.token(json!({"iat": ahead, "nbf": ahead}))), "valid");
}

#[test]
fn devises_shared_id_stays_revoked_after_the_revoked_token_has_expired() {
    let recipe = Recipe::start("devise-jwt");
    let short_lived = recipe.shape.token(json!({"exp": now() + 60}));
    assert_eq!(ask!(recipe.server, "JWT.REVOKE {short_lived}"), "1");
    assert_eq!(recipe.check(&recipe.shape.token(json!({}))), "revoked");
    assert!(recipe.server.number("TTL jwt-blacklist:t1") > 900);
}
