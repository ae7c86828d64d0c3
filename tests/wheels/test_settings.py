"""Private indexes, as people set them up for pip and for uv."""

import logging
import os
import ssl
import subprocess
import sys
import traceback
from dataclasses import replace

import pytest
import trustme
from uv import find_uv_bin

from patchkit.errors import InputError, SurroundingsError
from patchkit.spec.load import default_target
from patchkit.wheels.cache import cache_root
from patchkit.wheels.settings import read_settings
from patchkit.wheels.store import WheelStore
from tests.support.index import serve_index
from tests.support.wheels import build_wheel

PASSWORD, QUOTED = "s3cr@t/word", "s3cr%40t%2Fword"


@pytest.fixture
def configure(index, tmp_path, monkeypatch):
    """Sets variables (upper case) and writes files, in a home where pip and uv look for them.

    The first system file, which these override, names an index on loopback that has nothing.
    """
    for name in ("PIP_CONFIG_FILE", "PIP_INDEX_URL", "UV_NO_CONFIG", "UV_DEFAULT_INDEX"):
        monkeypatch.delenv(name)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    monkeypatch.setattr("patchkit.wheels.tool_config.ETC", tmp_path / "etc")
    (tmp_path / "project/below").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project/below")

    def configure(settings, **values):
        for name, template in settings.items():
            if name.isupper():
                monkeypatch.setenv(name, template.format(**values))
            else:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(template.format(**values))

    configure({"etc/pip/pip.conf": "[global]\nindex-url = {url}/nothing"}, url=index.url)
    return configure


def with_login(url, login=f"me:{QUOTED}"):
    return url.replace("//", f"//{login}@")


def read_demo():
    return WheelStore().release(default_target("demo"), "1.0").read("demo/__init__.py")


NAMED_LOGIN = {"UV_INDEX_MY_CORP_USERNAME": "me", "UV_INDEX_MY_CORP_PASSWORD": PASSWORD}


@pytest.mark.parametrize(
    "settings",
    [
        {"PIP_INDEX_URL": "{private}"},
        {"PIP_EXTRA_INDEX_URL": "{private}"},
        {"PIP_FIND_LINKS": "{private}/demo/", "PIP_NO_INDEX": "1"},
        {".config/pip/pip.conf": "\ufeff[global]\r\nindex-url = {private}\r\n"},
        {".pip/pip.conf": "[install]\nextra_index_url =\n  {private}/other\n  {private}"},
        {"venv/pip.conf": "[global]\nindex-url = {private}"},
        {"PIP_CONFIG_FILE": "../my.conf", "project/my.conf": "[global]\nindex-url = {private}"},
        {"PIP_INDEX_URL": "{url}", ".netrc": f"machine 127.0.0.1 login me password {PASSWORD}"},
        {"UV_INDEX_URL": "{private}"},
        {"UV_DEFAULT_INDEX": "{private}"},
        {"UV_INDEX": "my-corp={url}", **NAMED_LOGIN},
        {".config/uv/uv.toml": 'index-url = "{private}"'},
        {"project/uv.toml": '[pip]\nextra-index-url = ["{private}"]'},
        {"project/uv.toml": '[[index]]\nurl = "{private}"\ndefault = true'},
        {"project/pyproject.toml": '[[tool.uv.index]]\nname="my-corp"\nurl="{url}"', **NAMED_LOGIN},
    ],
    ids=" ".join,
)
def test_a_private_index_is_used_and_its_password_kept(index, configure, caplog, settings):
    caplog.set_level(logging.DEBUG)
    index.publish()
    index.login = f"me:{PASSWORD}"
    configure(settings, url=index.url, private=with_login(index.url))
    assert read_demo() == b'__version__ = "1.0"\n'
    cached = b"".join(path.read_bytes() for path in cache_root().rglob("*") if path.is_file())
    assert "s3cr" not in caplog.text + repr(read_settings()) + cached.decode("latin-1")


def test_a_token_needs_no_password(index, configure):
    index.publish()
    index.login = "token:"
    configure({"PIP_INDEX_URL": with_login(index.url, "token")})
    assert read_demo()


@pytest.mark.parametrize("failures", [[], [403], [404], [500] * 4], ids=str)
def test_errors_hold_no_credentials(index, configure, failures):
    index.login, index.failures = "me:other", list(failures)
    configure({"PIP_INDEX_URL": with_login(index.url) + "/s3cr-in-the-path"})
    with pytest.raises((SurroundingsError, InputError), match=r"127\.0\.0\.1:\d+") as caught:
        read_demo()
    assert "s3cr" not in "".join(traceback.format_exception(caught.value)) + caught.value.hint
    assert ("credentials" in caught.value.hint) == (failures in ([], [403]))


@pytest.fixture
def tls_index(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with serve_index(tmp_path / "wheels", context) as running:
        running.publish()
        yield running


@pytest.mark.parametrize(
    "settings",
    [
        {"PIP_CERT": "{ca}"},
        {"SSL_CERT_FILE": "{ca}"},
        {".config/pip/pip.conf": "[global]\ncert = ~/ca.pem"},
        {"PIP_TRUSTED_HOST": "127.0.0.1"},
        {"project/uv.toml": 'allow-insecure-host = ["https://127.0.0.1"]'},
    ],
    ids=" ".join,
)
def test_an_index_with_its_own_ca(tls_index, configure, tmp_path, settings):
    configure({"PIP_INDEX_URL": tls_index.url, **settings}, ca=tmp_path / "ca.pem")
    assert read_demo()


def test_an_index_that_wants_a_client_certificate(configure, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with serve_index(tmp_path / "wheels", context) as private:
        private.publish()
        configure({"PIP_INDEX_URL": private.url, "PIP_CERT": "~/ca.pem"})
        with pytest.raises(SurroundingsError):
            read_demo()
        configure({"PIP_CLIENT_CERT": "~/me.pem"})
        assert read_demo()
        configure({"PIP_CERT": "", "PIP_TRUSTED_HOST": "127.0.0.1"})
        assert WheelStore().latest("demo") == "1.0"


@pytest.mark.parametrize("trusted", ["", "127.0.0.1"])
@pytest.mark.parametrize("variable", ["PIP_PROXY", "HTTP_PROXY"])
@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_proxy_is_used(index, configure, tmp_path, monkeypatch, trusted, variable, scheme):
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.delenv("no_proxy", raising=False)
    index.publish()
    with serve_index(tmp_path / "nothing") as proxy:
        origin = index.url.removesuffix("/simple")
        proxy.answer = lambda asked: index.answer(replace(asked, path=asked.path[len(origin) :]))
        address = f"{scheme}me:s3cr@{proxy.url.split('/')[2]}"
        configure({"PIP_INDEX_URL": index.url, "PIP_TRUSTED_HOST": trusted, variable: address})
        assert read_demo()
    assert proxy.requests
    assert index.requests == []


def test_a_trusted_host_may_be_exempt_from_the_proxy(index, tls_index, configure):
    settings = {"HTTPS_PROXY": index.url.removesuffix("/simple"), "NO_PROXY": "127.0.0.1"}
    configure({"PIP_INDEX_URL": tls_index.url, "PIP_TRUSTED_HOST": "127.0.0.1", **settings})
    assert read_demo()


def test_trust_does_not_follow_a_redirect(index, tls_index, configure):
    index.publish()
    index.files_url = tls_index.url.removesuffix("/simple")
    configure({"PIP_INDEX_URL": index.url, "PIP_TRUSTED_HOST": index.url.split("/")[2]})
    with pytest.raises(SurroundingsError, match="CERTIFICATE"):
        read_demo()
    configure({"PIP_TRUSTED_HOST": tls_index.url.split("/")[2]})
    assert read_demo()


def test_an_unknown_ca_is_refused(tls_index, configure):
    configure({"PIP_INDEX_URL": tls_index.url})
    with pytest.raises(SurroundingsError) as caught:
        read_demo()
    assert "PIP_CERT" in caught.value.hint
    assert tls_index.requests == []


def test_folders_of_wheels_need_no_index(index, configure, tmp_path):
    build_wheel(tmp_path / "project/wheel house", version="1.0+cpu")
    configure({"project/uv.toml": 'no-index = true\nfind-links = ["missing", "wheel house"]'})
    assert read_demo() == b'__version__ = "1.0+cpu"\n'
    assert index.requests == []


def test_offline_asks_no_server(index, configure):
    configure({"UV_OFFLINE": "1"})
    with pytest.raises(SurroundingsError, match="offline"):
        read_demo()
    assert index.requests == []


@pytest.mark.parametrize(("variable", "latest"), [("PIP_EXTRA_INDEX_URL", "9"), ("UV_INDEX", "1")])
def test_pip_merges_indexes_and_uv_takes_the_first(index, configure, tmp_path, variable, latest):
    index.publish(version="9")
    with serve_index(tmp_path / "private") as private:
        private.publish(version="1")
        configure({"PIP_INDEX_URL": index.url, variable: private.url})
        assert WheelStore().latest("demo") == latest


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({".pip/pip.conf": "index-url = http://me:s3cr@127.0.0.1"}, "pip.conf cannot be read"),
        ({"project/uv.toml": "index = ["}, "uv.toml cannot be read"),
        ({"project/uv.toml": "index = 3"}, "uv.toml cannot be read"),
        ({"PIP_INDEX_URL": "http://me:s3cr/t@127.0.0.1"}, "malformed"),
        ({"PIP_DEFAULT_TIMEOUT": "soon"}, "not a number"),
    ],
)
def test_broken_settings_are_named(configure, settings, message):
    configure(settings)
    with pytest.raises(InputError, match=message) as caught:
        read_settings()
    assert "s3cr" not in caught.value.message


def test_uv_installs_by_pips_settings(index, tls_index, configure, tmp_path):
    index.publish("extra", "2.0")
    tls_index.publish("extra", "1.0")
    tls_index.login = f"me:{PASSWORD}"
    build_wheel(tmp_path / "links", "linked")
    settings = {
        "PIP_INDEX_URL": index.url,
        "PIP_EXTRA_INDEX_URL": with_login(tls_index.url),
        "PIP_FIND_LINKS": f"{tmp_path}/links {tmp_path}/missing",
        "PIP_CERT": f"{tmp_path}/ca.pem",
    }
    configure(settings)
    found = read_settings()
    install = [find_uv_bin(), "pip", "install", "--no-config", "--python", sys.executable]
    subprocess.run(
        [*install, *found.uv_arguments(), "--target", "site", "demo", "extra", "linked"],
        env=os.environ | found.uv_environment(),
        check=True,
    )
    installed = {path.stem for path in tmp_path.glob("project/below/site/*.dist-info")}
    assert installed == {"demo-1.0", "extra-2.0", "linked-1.0"}
    assert found.redact(f"{with_login('http://h')} {PASSWORD}") == "http://***@h ***"


@pytest.mark.parametrize(
    ("settings", "variable", "value"),
    [
        ({"project/uv.toml": "system-certs = true"}, "UV_SYSTEM_CERTS", "1"),
        ({"project/uv.toml": "native-tls = true"}, "UV_SYSTEM_CERTS", "1"),
        ({"project/uv.toml": "system-certs = true", "UV_NATIVE_TLS": "0"}, "UV_SYSTEM_CERTS", None),
        ({"project/uv.toml": '[pip]\ntorch-backend = "cpu"'}, "UV_TORCH_BACKEND", "cpu"),
        ({"project/uv.toml": "exclude-newer = false"}, "UV_EXCLUDE_NEWER", None),
        (
            {"project/uv.toml": 'exclude-newer = "2020-01-01"', "UV_EXCLUDE_NEWER": "2021-01-01"},
            "UV_EXCLUDE_NEWER",
            "2021-01-01",
        ),
        ({"PIP_KEYRING_PROVIDER": "subprocess"}, "UV_KEYRING_PROVIDER", "subprocess"),
        ({"PIP_KEYRING_PROVIDER": "import"}, "UV_KEYRING_PROVIDER", None),
        ({"PIP_PROXY": "127.0.0.1:3128"}, "HTTPS_PROXY", "http://127.0.0.1:3128"),
        ({"PIP_TIMEOUT": "90.5"}, "UV_HTTP_TIMEOUT", "91"),
    ],
)
def test_settings_reach_uv_in_its_variables(configure, settings, variable, value):
    configure(settings)
    assert read_settings().uv_environment().get(variable) == value


def test_the_dates_of_single_packages_reach_uv_and_the_nearest_file_decides(configure):
    near, far = 'a = "2020-01-01"', 'a = "2021-01-01"\nb = false'
    files = {"project/uv.toml": near, ".config/uv/uv.toml": far}
    configure({name: f"[exclude-newer-package]\n{text}" for name, text in files.items()})
    assert read_settings().uv_arguments() == (
        "--exclude-newer-package=a=2020-01-01",
        "--exclude-newer-package=b=false",
    )
