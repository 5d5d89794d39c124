"""Which addresses a URL from a client may lead to: those of the public internet, and no others."""

import socket
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Resolver = Callable[[str], Sequence[str]]  # a host's addresses; raises OSError if it has none

# All other IPv6 is special, including the mapped and NAT64 forms that carry an IPv4 address.
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python's own list of what is not global differs between its versions on these.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")))


class NotPublic(Exception):
    """The URL must not be called. The text says why, and names no host."""


def system_resolver(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def public_addresses(host: str, resolve: Resolver, within: float) -> list[str]:
    """The host's addresses, IPv4 first. Raises NotPublic if any one of them is not public."""
    try:
        addresses = [ip_address(host)]
    except ValueError:
        addresses = [ip_address(text) for text in dict.fromkeys(_resolve_in_time(host, resolve, within))]
    if not all(map(_is_public, addresses)):
        raise NotPublic("not a public address")
    return [str(address) for address in sorted(addresses, key=lambda address: address.version)]


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_UNICAST or address.scope_id):
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


def _resolve_in_time(host: str, resolve: Resolver, within: float) -> Sequence[str]:
    """Resolve in a thread, since a lookup has no timeout and the client chooses the name server too."""
    answer: Future[Sequence[str]] = Future()

    def look_up() -> None:
        try:
            answer.set_result(resolve(host))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=look_up, daemon=True).start()
    return answer.result(within)
