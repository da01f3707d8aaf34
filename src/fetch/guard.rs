//! The guard against SSRF. It keeps a model, which a page can steer, from reading this machine or
//! its private network.
//!
//! `check` judges a URL as it is written, before every request. `PublicResolver` judges what a
//! name resolves to, at the moment of connecting, so that no second lookup can differ. A proxy
//! resolves names itself, so behind one `check_lookup` goes by what the name resolves to here.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use ipnet::{Ipv4Net, Ipv6Net};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::time::timeout;
use url::{Host, Url};

use crate::error::{Failure, Kind};
use crate::web_url::is_public_name;

const fn v4(octets: [u8; 4], prefix_len: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix_len)
}

const fn v6(first: u16, second: u16, prefix_len: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix_len)
}

/// Proxy tools with a fake DNS give every name an address from this range.
const FAKE_DNS: Ipv4Net = v4([198, 18, 0, 0], 15);
const NOT_PUBLIC_V4: [Ipv4Net; 13] = [
    v4([0, 0, 0, 0], 8),      // This host
    v4([10, 0, 0, 0], 8),     // Private
    v4([100, 64, 0, 0], 10),  // Carrier-grade NAT, and mesh VPNs
    v4([127, 0, 0, 0], 8),    // Loopback
    v4([169, 254, 0, 0], 16), // Link-local, with the clouds' metadata services
    v4([172, 16, 0, 0], 12),  // Private
    v4([192, 0, 0, 0], 24),   // Protocol assignments
    v4([192, 0, 2, 0], 24),   // Documentation
    v4([192, 168, 0, 0], 16), // Private
    FAKE_DNS,
    v4([198, 51, 100, 0], 24), // Documentation
    v4([203, 0, 113, 0], 24),  // Documentation
    v4([224, 0, 0, 0], 3),     // Multicast, reserved and broadcast
];
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);
const NOT_PUBLIC_V6: [Ipv6Net; 3] = [
    v6(0x2001, 0, 23),     // Protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 32), // Documentation
    v6(0x2002, 0, 16),     // 6to4, which can wrap a private address
];
/// An IPv6-only network reaches each IPv4 host through this prefix.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

/// The time limit of a lookup. Where only a proxy reaches the web, the local resolver may never
/// answer.
const LOOKUP_LIMIT: Duration = Duration::from_secs(3);

pub fn check(url: &Url) -> Result<(), Failure> {
    let is_allowed = match url.host() {
        Some(Host::Domain(name)) => is_public_name(name),
        Some(Host::Ipv4(ip)) => is_public(ip.into()),
        Some(Host::Ipv6(ip)) => is_public(ip.into()),
        None => false,
    };
    if is_allowed {
        Ok(())
    } else {
        Err(refusal(url.host_str().unwrap_or_default()))
    }
}

/// Checks a URL that goes to a proxy. A name that does not resolve here may be known only there.
pub async fn check_lookup(url: &Url) -> Result<(), Failure> {
    // A lookup would tell the local resolver what the user sends through a proxy. For https it is
    // not worth that, since a private service has no certificate for a stranger's name.
    let (Some(Host::Domain(name)), "http") = (url.host(), url.scheme()) else {
        return Ok(());
    };
    let lookup = timeout(LOOKUP_LIMIT, tokio::net::lookup_host((name, 0))).await;
    let Ok(Ok(mut found)) = lookup else {
        return Ok(());
    };
    // Every address must be public, since the proxy may pick any of them.
    if found.all(|address| may_name_lead_to(address.ip())) {
        Ok(())
    } else {
        Err(refusal(name))
    }
}

pub struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> = found
                .filter(|address| may_name_lead_to(address.ip()))
                .collect();
            if allowed.is_empty() {
                return Err(refusal(name.as_str()).into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

fn refusal(host: &str) -> Failure {
    let cause = format!("{host} is on this machine or a private network.");
    let action = "run `agy-search setup --fetch any`, if such pages should be read";
    Failure::fix(Kind::PrivateAddress, cause, action)
}

fn may_name_lead_to(ip: IpAddr) -> bool {
    is_public(ip) || matches!(ip.to_canonical(), IpAddr::V4(ip) if FAKE_DNS.contains(&ip))
}

fn is_public(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => !NOT_PUBLIC_V4.iter().any(|range| range.contains(&ip)),
        IpAddr::V6(ip) if NAT64.contains(&ip) => {
            let [.., a, b, c, d] = ip.octets();
            is_public(Ipv4Addr::new(a, b, c, d).into())
        }
        IpAddr::V6(ip) => {
            GLOBAL_UNICAST.contains(&ip) && !NOT_PUBLIC_V6.iter().any(|range| range.contains(&ip))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only the hosts file is asked, and nothing is connected to.
    #[tokio::test]
    async fn behind_a_proxy_only_a_plain_http_name_is_looked_up() {
        for (url, is_allowed) in [("http://localhost/", false), ("https://localhost/", true)] {
            let outcome = check_lookup(&url.parse().unwrap()).await;
            assert_eq!(outcome.is_ok(), is_allowed, "{url}");
        }
    }

    fn is_allowed(host: &str) -> bool {
        check(&format!("http://{host}/").parse().unwrap()).is_ok()
    }

    #[test]
    fn private_hosts() {
        let hosts = "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 127.1 2130706433 0x7f.1 \
            169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.8 192.168.1.1 198.18.0.1 198.19.255.1 \
            224.0.0.1 255.255.255.255 [::] [::1] [::127.0.0.1] [::ffff:10.0.0.1] [64:ff9b::10.0.0.1] \
            [64:ff9b:1::1] [fc00::1] [fe80::1] [ff02::1] [2002:a00:1::] [2001::1] [2001:db8::1] \
            localhost LOCALHOST. a.localhost nas printer.local db.internal a.test@127.0.0.1";
        for host in hosts.split_whitespace() {
            assert!(!is_allowed(host), "{host}");
        }
    }

    #[test]
    fn public_hosts() {
        let hosts = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
            198.20.0.0 223.255.255.255 [::ffff:11.0.0.1] [64:ff9b::11.0.0.1] [2600::1] a.test local.test";
        for host in hosts.split_whitespace() {
            assert!(is_allowed(host), "{host}");
        }
    }

    #[test]
    fn only_a_name_may_lead_to_a_fake_dns_address() {
        assert!(may_name_lead_to("198.18.0.7".parse().unwrap()));
        assert!(!may_name_lead_to("192.168.0.7".parse().unwrap()));
    }

    #[tokio::test]
    async fn the_resolver_refuses_a_name_for_this_machine() {
        let error = PublicResolver
            .resolve("localhost".parse().unwrap())
            .await
            .err()
            .unwrap();
        assert_eq!(
            error.downcast_ref::<Failure>().unwrap().kind,
            Kind::PrivateAddress
        );
    }
}
