//! A policy's `resource` and `audience`, as an MCP client meets them.

use testkit::*;

use super::serving;

const CONFIG: &str = r#"
[policy.read]
resource = "https://api.example.com/mcp"
authorization-servers = ["https://sso.example.com"]
scope = ["read"]
[policy.write]
resource = "https://api.example.com/mcp"
scope = ["read", "write"]
require-dpop = true
[policy.root]
resource = "https://api.example.com/"
require-dpop = true
"#;
const METADATA: &str = "/.well-known/oauth-protected-resource";

#[test]
fn each_challenge_starts_with_bearer_and_names_the_metadata() {
    let (_server, service) = serving(CONFIG);
    let named =
        format!(r#"resource_metadata="https://api.example.com{METADATA}/mcp", scope="read""#);
    let anonymous = service.get("/check/read", &[]);
    let (bearer, dpop) =
        anonymous.header("www-authenticate").unwrap().split_once(", DPoP ").unwrap();
    assert_eq!((anonymous.status, bearer), (401, &*format!("Bearer {named}")));
    assert!(dpop.starts_with(r#"algs="ES256 "#), "{dpop}");

    let invalid = service.check("read", "junk");
    let expected = format!(r#"Bearer error="invalid_token", {named}, DPoP {dpop}"#);
    assert_eq!((invalid.status, invalid.header("www-authenticate")), (401, Some(&*expected)));
    let forbidden = service.check("read", &token!());
    let expected = format!(r#"Bearer error="insufficient_scope", {named}"#);
    assert_eq!((forbidden.status, forbidden.header("www-authenticate")), (403, Some(&*expected)));
}

#[test]
fn any_page_may_read_the_metadata() {
    let (_server, service) = serving(CONFIG);
    let document = |path: &str| {
        let response = service.get(&format!("{METADATA}{path}"), &[]);
        assert_eq!(response.header("access-control-allow-origin"), Some("*"));
        assert_eq!(response.header("content-type"), Some("application/json"));
        let mut document: serde_json::Value = serde_json::from_str(&response.body).unwrap();
        let algorithms =
            document.as_object_mut().unwrap().remove("dpop_signing_alg_values_supported");
        assert!(algorithms.unwrap().as_array().unwrap().contains(&json!("ES256")));
        document
    };
    let of_both_policies = json!({"resource": "https://api.example.com/mcp",
        "authorization_servers": ["https://sso.example.com"], "scopes_supported": ["read", "write"],
        "bearer_methods_supported": ["header"], "dpop_bound_access_tokens_required": false});
    assert_eq!([document("/mcp"), document("/mcp/")], [(); 2].map(|()| of_both_policies.clone()));
    let of_root = json!({"resource": "https://api.example.com/",
        "bearer_methods_supported": ["header"], "dpop_bound_access_tokens_required": true});
    assert_eq!(document(""), of_root);
    for path in ["/other", "s", "/mcp/../../../metrics"] {
        assert_eq!(service.get(&format!("{METADATA}{path}"), &[]).status, 404);
    }
    let preflight = service.connect().request(&format!("OPTIONS {METADATA}/mcp"), &[], "");
    assert_eq!(
        (preflight.status, preflight.header("access-control-allow-headers")),
        (204, Some("*"))
    );
}

#[test]
fn a_token_for_another_audience_is_invalid_and_not_merely_forbidden() {
    let (_server, service) = serving(
        "[policy.one]\naudience = ['a']\n[policy.two]\naudience = ['a', 'b']\nscope = ['s']",
    );
    for (audience, statuses) in [
        (json!("a"), [200, 200]),
        (json!("b"), [401, 200]),
        (json!(["c", "b"]), [401, 200]),
        (json!(["c"]), [401, 401]),
        (json!(null), [401, 401]),
    ] {
        let token = token!("aud": audience, "scope": "s");
        let answers = ["one", "two"].map(|policy| service.check(policy, &token).status);
        assert_eq!(answers, statuses, "{audience}");
    }
    let without_scope = |audience| service.check("two", &token!("aud": audience)).status;
    assert_eq!(["b", "c"].map(without_scope), [403, 401]);
}
