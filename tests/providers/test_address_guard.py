"""The resolver and the network are both fakes here: no address in this file is ever connected to."""

import ssl
import threading
import time

import httpcore
import httpx
import pytest
import trustme

from tests.providers import test_webpush
from tests.support import wire
from tests.support.push_fakes import b64, new_key, pem, point
from tidings.providers.protocols.untrusted_http import UntrustedHttp

PUBLIC, PUBLIC_V6 = "93.184.216.34", "2606:2800:220:1::1"
NOT_PUBLIC = [
    *("0.0.0.0", "127.0.0.1", "10.0.0.7", "172.16.0.7", "192.168.0.7", "169.254.7.7", "100.64.0.7"),
    *("192.0.0.77", "192.0.2.7", "198.18.0.7", "224.0.0.7", "240.0.0.7", "255.255.255.255"),
    *("::", "::1", "fe80::7", "fc00::7", "fec0::7", "ff0e::7", "2001:db8::7"),
    *("::ffff:10.0.0.7", "::10.0.0.7", "64:ff9b::10.0.0.7", "2002:a00:7::", "2001::7"),
]


class Network(httpcore.NetworkBackend):
    """Notes where a connection was asked for, and refuses it or gives the test's own stream."""

    def __init__(self, stream=None):
        self.asked = []
        self._stream = stream

    def connect_tcp(self, host, port, timeout=None, **_):
        self.asked.append((host, port))
        if self._stream is None:
            raise httpcore.ConnectError
        return self._stream()


def send(endpoint, resolve, network):
    provider = wire.provider("webpush", test_webpush.SETTINGS)
    provider.endpoints = UntrustedHttp(resolve, network)
    keys = {"p256dh": b64(point(new_key())), "auth": b64(bytes(16))}
    return wire.classed(provider.send(wire.push("webpush", endpoint, keys=keys), pem(new_key())))


@pytest.fixture(autouse=True)
def _no_roots_to_load(monkeypatch):
    monkeypatch.setattr("httpx.create_ssl_context", lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_a_host_that_is_or_has_an_address_that_is_not_public_is_never_called(address):
    network, literal = Network(), f"[{address}]" if ":" in address else address
    assert send("https://push.example/1", lambda _: [PUBLIC, address], network) == "rejected here"
    assert send(f"https://{literal}/1", lambda _: [PUBLIC], network) == "rejected here"
    assert network.asked == []


@pytest.mark.parametrize(
    "endpoint",
    [
        "http://push.example/1",
        "https:///1",
        "https://a@push.example/",
        "https://push.example:99999/",
        "https://[/",
        "https://xn--/",
    ],
)
def test_an_endpoint_that_is_no_plain_https_url_is_never_called(endpoint):
    assert (send(endpoint, lambda _: [PUBLIC], network := Network()), network.asked) == ("rejected here", [])


def test_the_addresses_that_were_checked_are_the_ones_connected_to():
    answers, network = [["10.0.0.7"], [PUBLIC_V6, PUBLIC]], Network()
    assert send("https://push.example:8443/1", lambda _: answers.pop(), network) == "retry here"
    assert (network.asked, answers) == ([(PUBLIC, 8443), (PUBLIC_V6, 8443)], [["10.0.0.7"]])


@pytest.mark.parametrize("error", [OSError, UnicodeError])
def test_a_host_that_does_not_resolve_is_retried(error):
    def resolve(host):
        raise error(host)

    assert send("https://push.example/1", resolve, Network()) == "retry here"


def test_a_lookup_that_hangs_is_given_up(monkeypatch):
    monkeypatch.setattr("tidings.providers.protocols.untrusted_http.CONNECT_TIMEOUT", 0.05)
    given_up, network = threading.Event(), Network()
    outcome = send("https://push.example/1", lambda _: given_up.wait(30) and [PUBLIC], network)
    given_up.set()
    assert (outcome, network.asked) == ("retry here", [])


def test_an_answer_that_drips_in_is_given_up(monkeypatch):
    class Drip(httpcore.MockStream):
        def read(self, max_bytes, timeout=None):
            time.sleep(0.01)
            return super().read(max_bytes)

    monkeypatch.setattr("tidings.providers.protocols.untrusted_http.REPLY_TIMEOUT", 0.3)
    drip = Drip([b"HTTP/1.1 201 Created\r\nA: ", *[b"a"] * 500, b"\r\n\r\n"])
    assert send("https://push.example/1", lambda _: [PUBLIC], Network(lambda: drip)) == "unknown here"


def test_an_endless_body_is_not_read():
    chunks = [b"HTTP/1.1 201 Created\r\n\r\n", *[b"a" * 1000] * 100]
    assert (
        send("https://push.example/1", lambda _: [PUBLIC], Network(lambda: httpcore.MockStream(chunks)))
        == "ok"
    )
    assert len(chunks) > 90


@pytest.fixture
def over_tls(undo, monkeypatch):
    """Web Push with no base_url, where the connection to the checked address reaches our own server."""

    def start(certified):
        authority, server, client = (
            trustme.CA(),
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
            httpx.create_ssl_context(),
        )
        authority.issue_cert(certified).configure_cert(server)
        authority.configure_trust(client)
        monkeypatch.setattr("httpx.create_ssl_context", lambda: client)
        rig = test_webpush.open_rig(undo, server)
        network = Network(lambda: httpcore.SyncBackend().connect_tcp("127.0.0.1", rig.fake.port))
        rig.provider.endpoints = UntrustedHttp(lambda _: [PUBLIC], network)
        undo.callback(rig.provider.close)
        return rig, network

    return start


def test_a_public_endpoint_is_called_by_its_name_on_one_connection_and_no_redirect_is_followed(over_tls):
    rig, network = over_tls("push.example")
    answers = [*test_webpush.ANSWERS, (rig.hang_up, "unknown here")]
    assert [wire.classed(rig.answered(answer)) for answer, _ in answers] == [
        expected for _, expected in answers
    ]
    assert [push["headers"]["Host"] for push in rig.fake.requests] == ["push.example"] * len(answers)
    assert network.asked == [(PUBLIC, 443)]


def test_the_certificate_must_be_for_the_name_and_not_the_address(over_tls):
    rig, _ = over_tls(PUBLIC)
    assert (wire.classed(rig.send()), rig.fake.requests) == ("retry here", [])
