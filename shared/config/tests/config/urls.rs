//! The rules for a destination's URL and address. Nothing here opens a socket.

use landfall_core::address::{is_public, parse};

#[test]
fn only_https_to_a_public_name_passes_without_allow_private() {
    assert!(parse("https://app.example.com:8443/hooks?a=b", false).is_ok());
    for host in ["localhost", "a.localhost.", "db.internal", "intranet", "203.0.113.9", "[::1]", "2130706433", "0x7f.1"]
    {
        let url = format!("https://{host}/");
        assert!(parse(&url, false).is_err() && parse(&url, true).is_ok(), "{url}");
    }
    assert!(parse("http://app.example.com/", false).is_err());
    assert!(parse("file:///etc/passwd", true).is_err());
}

#[test]
fn private_loopback_link_local_and_metadata_addresses_are_not_public() {
    let v4 =
        "0.0.0.0 10.255.255.255 100.64.0.0 127.0.0.1 169.254.169.254 172.16.0.0 172.31.255.255 192.168.0.1 224.0.0.1";
    let v6 = ":: ::1 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1:: fd00:ec2::254 fe80::1 ff02::1";
    for address in v4.split(' ').chain(v6.split(' ')) {
        assert!(!is_public(address.parse().unwrap()), "{address}");
    }
    for address in ["11.0.0.0", "100.63.255.255", "172.15.255.255", "172.32.0.0", "2600::1", "64:ff9b::b00:0"] {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }
}
