//! Which proxy a fetch goes through. The variables are read as curl reads them.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;

use crate::keys::KeyUrl;

pub(super) struct ChosenProxy {
    pub variable: &'static str,
    pub proxy: Proxy,
}

pub(super) fn choose(
    url: &KeyUrl,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<ChosenProxy>, String> {
    let first_set = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, environment(name).filter(|v| !v.is_empty())?)))
    };
    let is_exempt = first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| {
        list.split([',', ' ', '\t']).any(|pattern| covers(pattern, url.host()))
    });
    // Plain HTTP is allowed only because it stays on the machine, or in its mesh.
    if url.is_plain() || url.is_loopback() || is_exempt {
        return Ok(None);
    }
    let parse = |(variable, value): (_, String)| match Proxy::new(value.trim()) {
        Ok(proxy) => Ok(ChosenProxy { variable, proxy }),
        // The value may hold a password.
        Err(_) => Err(format!(
            "the server's {variable} is no proxy URL: write it as http://HOST:PORT or \
             socks5h://HOST:PORT, with any password percent-encoded"
        )),
    };
    first_set(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]).map(parse).transpose()
}

/// Whether an entry of `no_proxy` covers the host.
fn covers(entry: &str, host: &str) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(address) = host.parse::<IpAddr>() {
        return entry.trim_matches(['[', ']']).parse() == Ok(address)
            || entry.parse().is_ok_and(|network: IpNet| network.contains(&address));
    }
    let dotted = |name: &str| format!(".{}", name.trim_matches(['*', '.']).to_lowercase());
    dotted(host).ends_with(&dotted(entry))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::setting::Value;

    fn variable(url: &str, set: &[(&str, &str)]) -> Option<&'static str> {
        let get = |name: &str| {
            set.iter().find(|variable| variable.0 == name).map(|variable| variable.1.into())
        };
        choose(&KeyUrl::parse(url).unwrap(), get).unwrap().map(|chosen| chosen.variable)
    }

    #[test]
    fn the_most_specific_variable_wins() {
        let names = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "http_proxy"];
        let all = names.map(|name| (name, "proxy.test:3128"));
        for first in 0..4 {
            assert_eq!(variable("https://a.test", &all[first..]), Some(names[first]));
        }
        assert_eq!(variable("https://a.test", &all[4..]), None);
        assert_eq!(variable("https://a.test", &[("https_proxy", ""), all[3]]), Some("ALL_PROXY"));
        assert_eq!(variable("http://a.test", &all), None);
        assert_eq!(variable("https://localhost", &all), None);
    }

    #[test]
    fn no_proxy_lists_domains_addresses_and_networks() {
        for (host, list, is_exempt) in [
            ("sso.corp.test", "a.test, corp.test", true),
            ("sso.corp.test", ".CORP.test.", true),
            ("sso.corp.test", "*.corp.test", true),
            ("corp.test:8443", ".corp.test", true),
            ("sso.corp.test", "*", true),
            ("notcorp.test", "corp.test,,", false),
            ("corp.test.other", "corp.test", false),
            ("10.1.2.3", "a.test,10.0.0.0/8", true),
            ("10.1.2.3", "2.3,10.2.0.0/16", false),
            ("[fd00::1]", "fd00:0::1", true),
        ] {
            let set = [("HTTPS_PROXY", "proxy.test:3128"), ("NO_PROXY", list)];
            let chosen = variable(&format!("https://{host}/"), &set);
            assert_eq!(chosen.is_none(), is_exempt, "{host} in {list}");
        }
    }
}
