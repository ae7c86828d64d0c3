"""Where wheels come from, by pip's and uv's own settings."""

import math
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct

from patchkit.errors import InputError
from patchkit.wheels import tool_config

DEFAULT_TIMEOUT = 30.0
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+(?=@)")


class IndexSettings(Struct, frozen=True, kw_only=True):
    index_url: str | None = None  # None is the default index
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    first_index: bool = False  # uv's way: the first index that knows a project hides the others
    offline: bool = False
    trusted_hosts: tuple[str, ...] = ()
    ca_bundles: tuple[str, ...] = ()
    client_cert: str | None = None
    proxy: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    # These only reach uv.
    keyring_provider: str | None = None
    system_certs: bool = False
    torch_backend: str | None = None
    exclude_newer: str | None = None
    exclude_newer_packages: tuple[str, ...] = ()  # each is NAME=DATE

    def __repr__(self) -> str:
        return f"<IndexSettings {', '.join(map(place_of, self.urls))}>"

    @property
    def urls(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.find_links, *self.extra_index_urls, self.index_url)))

    def uv_environment(self) -> dict[str, str]:
        """These settings for uv. Unlike its arguments, its environment shows in no log."""
        links = filter(_exists, self.find_links)  # pip passes over a missing folder; uv stops
        bundles = [path for path in self.ca_bundles if not Path(path).is_dir()]
        merged = self.extra_index_urls and not self.first_index
        variables = {
            "UV_DEFAULT_INDEX": self.index_url,
            "UV_INDEX": " ".join(self.extra_index_urls),
            "UV_INDEX_STRATEGY": "unsafe-best-match" if merged else None,
            "UV_FIND_LINKS": ",".join(links),
            "UV_INSECURE_HOST": " ".join(self.trusted_hosts),
            "UV_OFFLINE": "1" if self.offline else None,
            "SSL_CERT_FILE": bundles[0] if bundles else None,
            "SSL_CLIENT_CERT": self.client_cert,
            "HTTP_PROXY": self.proxy,
            "HTTPS_PROXY": self.proxy,
            "UV_HTTP_TIMEOUT": str(math.ceil(self.timeout)),
            "UV_KEYRING_PROVIDER": self.keyring_provider,
            "UV_SYSTEM_CERTS": "1" if self.system_certs else None,
            "UV_NATIVE_TLS": "1" if self.system_certs else None,  # its name in older releases
            "UV_TORCH_BACKEND": self.torch_backend,
            "UV_EXCLUDE_NEWER": self.exclude_newer,
        }
        return {name: value for name, value in variables.items() if value}

    def uv_arguments(self) -> tuple[str, ...]:
        """What `uv pip install` takes from no variable."""
        dates = (f"--exclude-newer-package={each}" for each in self.exclude_newer_packages)
        return (*["--no-index"] * self.no_index, *dates)

    def redact(self, text: str) -> str:
        """The text without credentials, in an address or on their own."""
        text = _CREDENTIALS.sub("***", text)
        for credentials in _CREDENTIALS.findall(" ".join([*self.urls, self.proxy or ""])):
            user, _, password = credentials.partition(":")
            if secret := password or user:
                text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


def read_settings() -> IndexSettings:
    """Merge both tools' settings. Lists are joined; else variables beat files, and uv beats pip."""
    pip, uv, environ = tool_config.pip_options(), tool_config.uv_options(), os.environ
    uv_defaults, uv_extras, uv_links = _uv_locations(uv)
    defaults = [
        *_named_urls(environ.get("UV_DEFAULT_INDEX", "")),
        environ.get("UV_INDEX_URL"),
        environ.get("PIP_INDEX_URL"),
        *uv_defaults,
        pip.get("index-url"),
    ]
    pip_extras = pip.get("extra-index-url", "").split()
    strategy = environ.get("UV_INDEX_STRATEGY") or uv.get("index-strategy", "first-index")
    bundles = [pip.get("cert"), *map(environ.get, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"))]
    hosts = f"{pip.get('trusted-host', '')} {environ.get('UV_INSECURE_HOST', '')}".split()
    client_cert = environ.get("SSL_CLIENT_CERT") or pip.get("client-cert")
    proxy = pip.get("proxy")
    pip_keyring = "subprocess" if pip.get("keyring-provider") == "subprocess" else None
    dates = uv.get("exclude-newer-package", {})
    return IndexSettings(
        index_url=next(map(_as_url, filter(None, defaults)), None),
        extra_index_urls=_urls([*uv_extras, *pip_extras]),
        find_links=_urls([*uv_links, *pip.get("find-links", "").split()]),
        no_index=_is_on(pip.get("no-index")) or _is_on(uv.get("no-index")),
        first_index=bool(uv_extras) and not pip_extras and strategy == "first-index",
        offline=_is_on(environ.get("UV_OFFLINE", uv.get("offline"))),
        trusted_hosts=tuple(
            host.rpartition("://")[2].rstrip("/")
            for host in [*hosts, *uv.get("allow-insecure-host", ())]
        ),
        ca_bundles=tuple(dict.fromkeys(map(_absolute, filter(None, bundles)))),
        client_cert=_absolute(client_cert) if client_cert else None,
        proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
        timeout=_seconds(environ.get("UV_HTTP_TIMEOUT") or pip.get("timeout")),
        keyring_provider=_uv_value(uv, "keyring-provider") or pip_keyring,
        system_certs=_is_on(_uv_value(uv, "system-certs", "native-tls")),
        torch_backend=_uv_value(uv, "torch-backend"),
        exclude_newer=_uv_value(uv, "exclude-newer"),
        exclude_newer_packages=tuple(f"{name}={date or 'false'}" for name, date in dates.items()),
    )


def place_of(url: str) -> str:
    """How messages name an address. Any other part of it may hold a token."""
    parts = urlsplit(url)
    return unquote(parts.path) if parts.scheme == "file" else parts.netloc.rpartition("@")[2]


def _uv_value(uv: dict[str, Any], *names: str) -> str | None:
    """A setting that may have several names, from its variable or else from a file."""
    variables = (os.environ.get(f"UV_{name.upper().replace('-', '_')}") or None for name in names)
    value = next((each for each in (*variables, *map(uv.get, names)) if each is not None), None)
    return str(value) if value else None


def _uv_locations(uv: dict[str, Any]) -> tuple[list[str], list[str], list[str]]:
    """uv's default indexes, further indexes and folders of wheels."""
    defaults: list[str] = []
    extras = _named_urls(os.environ.get("UV_INDEX", ""))
    extras += os.environ.get("UV_EXTRA_INDEX_URL", "").split()
    links = [*os.environ.get("UV_FIND_LINKS", "").split(","), *uv.get("find-links", ())]
    for index in uv.get("index", ()):
        url = _with_credentials(index.url, index.name)
        if index.default:
            defaults.append(url)
        elif not index.explicit:
            (links if index.format == "flat" else extras).append(url)
    return [*defaults, uv.get("index-url", "")], [*extras, *uv.get("extra-index-url", ())], links


def _named_urls(value: str) -> list[str]:
    """The addresses in one of uv's variables, which take `URL` or `NAME=URL`."""
    found = re.findall(r"(?:([\w.-]+)=)?(\S+)", value)
    return [_with_credentials(url, name) for name, url in found]


def _with_credentials(url: str, name: str) -> str:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    login = [os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if not any(login):
        return url
    credentials = ":".join(quote(part, safe="") for part in login)
    return re.sub(r"(?<=://)([^/]*@)?", f"{credentials}@", url, count=1)


def _urls(locations: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_as_url, filter(None, locations))))


def _as_url(location: str) -> str:
    if "://" not in location:
        return Path(_absolute(location)).as_uri()
    try:
        urlsplit(location).port  # noqa: B018 (reading it checks the address)
    except ValueError:
        hint = "Percent-encode any special characters in its password."
        raise InputError("pip's or uv's settings hold a malformed index address", hint) from None
    return location


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _exists(url: str) -> bool:
    return not url.startswith("file:") or Path(place_of(url)).exists()


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on", "y", "t")


def _seconds(value: str | None) -> float:
    if value and not re.fullmatch(r"\d{1,6}(\.\d*)?", value):
        raise InputError(f"pip's or uv's timeout is {value!r}, which is not a number of seconds")
    return float(value or 0) or DEFAULT_TIMEOUT
