"""Tells the internet's addresses from those of this machine and its networks."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from socket import AF_INET, AF_INET6

import psutil

GLOBAL_UNICAST, NAT64 = IPv6Network("2000::/3"), IPv6Network("64:ff9b::/96")
AZURE_HOST = IPv4Address("168.63.129.16")  # It looks public, but leads to the machine's own host.


def is_public(host: str) -> bool:
    address = ip_address(host)
    if isinstance(address, IPv6Address):
        inner = IPv4Address(int(address) % 2**32) if address in NAT64 else address.ipv4_mapped or address.sixtofour
        if inner:
            return is_public(str(inner))
        if address not in GLOBAL_UNICAST:
            return False
    if not address.is_global or address.is_multicast or address == AZURE_HOST:
        return False
    # With IPv6, the printer and the router have global addresses too.
    return not any(address in network for network in attached_networks())


def attached_networks() -> Iterator[IPv4Network | IPv6Network]:
    for interface in psutil.net_if_addrs().values():
        for own in interface:
            if own.family in (AF_INET, AF_INET6):
                address = ip_address(own.address.partition("%")[0])
                prefix = int(ip_address(own.netmask)).bit_count() if own.netmask else 0
                prefix = prefix or address.max_prefixlen
                yield ip_network((address, min(prefix, 64) if own.family == AF_INET6 else prefix), strict=False)
