//! The address in `jwks-url`.

use std::net::IpAddr;

use ureq::http::Uri;

use crate::base::setting::Value;

/// HTTPS, or plain HTTP to this machine.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyUrl(Uri);

impl KeyUrl {
    pub fn uri(&self) -> &Uri {
        &self.0
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.0.host().unwrap_or_default();
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

impl Value for KeyUrl {
    fn parse(text: &str) -> Result<Self, String> {
        let url = Self(text.parse().map_err(|_| "expected a URL")?);
        if url.0.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("expected a URL without credentials, which CONFIG GET would show".into());
        }
        match url.0.scheme_str() {
            Some("https") => Ok(url),
            Some("http") if url.is_loopback() => Ok(url),
            _ => Err("expected an https:// URL; plain http:// is for loopback only".into()),
        }
    }

    fn render(&self) -> String {
        self.0.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        for good in
            ["https://a.example/k", "http://localhost:1/k", "http://127.0.0.2/", "http://[::1]:1/"]
        {
            assert_eq!(KeyUrl::parse(good).unwrap().render(), good);
        }
        for bad in [
            "http://a.example/k",
            "http://localhost.a.example/",
            "http://127.0.0.1.a.example/",
            "http://localhost@a.example/",
            "https://user:password@a.example/",
            "file:///keys",
            "a.example",
        ] {
            assert!(KeyUrl::parse(bad).is_err(), "{bad}");
        }
    }
}
