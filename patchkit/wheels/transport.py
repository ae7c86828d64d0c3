"""How a request reaches its server: through which proxy, and with which check of certificates."""

import ssl
from fnmatch import fnmatchcase
from pathlib import Path

import httpx2
from unearth.utils import parse_netloc

from patchkit.errors import SurroundingsError
from patchkit.wheels.settings import IndexSettings


class Transport(httpx2.BaseTransport):
    """As in pip, trusting a host drops the check of its certificate and nothing else.

    So each kind of host has a whole client, which knows the proxies and their exceptions. The
    choice is made for each request, since a trusted host may redirect to one that is not.
    """

    def __init__(self, settings: IndexSettings) -> None:
        self._trusted = list(map(parse_netloc, settings.trusted_hosts))
        self._clients = {
            trusted: httpx2.Client(verify=_tls_context(settings, trusted), proxy=settings.proxy)
            for trusted in {False, bool(self._trusted)}
        }

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        trusted = any(
            fnmatchcase(url.host, host) and port in (None, url.port or 443)
            for host, port in self._trusted
        )
        # The request has its credentials already.
        return self._clients[trusted].send(request, stream=True, auth=httpx2.Auth())

    def close(self) -> None:
        for client in self._clients.values():
            client.close()


def _tls_context(settings: IndexSettings, trusted: bool) -> ssl.SSLContext | bool:
    bundles = () if trusted else settings.ca_bundles
    if not bundles and not settings.client_cert:
        return not trusted
    context = ssl.create_default_context()
    if trusted:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    loaded = ssl.get_default_verify_paths().cafile
    try:
        for path in bundles:
            if Path(path).is_dir():
                context.load_verify_locations(capath=path)
            elif path != loaded:
                context.load_verify_locations(cafile=path)
        if settings.client_cert:
            context.load_cert_chain(path := settings.client_cert)
    except OSError as error:
        hint = "Check pip's and uv's certificate settings."
        raise SurroundingsError(f"cannot load the certificate {path}: {error}", hint) from error
    return context
