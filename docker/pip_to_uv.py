"""Run uv with the index settings of pip's file: pip_to_uv.py FILE uv ARGUMENT...

uv reads none of pip's settings. They go into variables, which show in no log. This runs before
patchkit is installed, so it has only the standard library.
"""

import configparser
import os
import sys

# pip's name: uv's variable, and what separates several values in it
VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_INDEX", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
}


def main(file, *command):
    parser = configparser.RawConfigParser()
    try:
        parser.read(file, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):
        # The parser's own message quotes the line, which may hold a password.
        sys.exit(f"error: pip's settings in {file} cannot be read; `pip config list` says why")
    pip = {
        name.replace("_", "-"): value
        for section in filter(parser.has_section, ("global", "install"))
        for name, value in parser.items(section)
        if value
    }
    found = {
        uv: gap.join(pip[name].split()) for name, (uv, gap) in VARIABLES.items() if name in pip
    }
    if "extra-index-url" in pip:
        found["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # pip merges its indexes
    if proxy := pip.get("proxy"):
        found["HTTP_PROXY"] = found["HTTPS_PROXY"] = proxy if "://" in proxy else f"http://{proxy}"
    if "client-cert" in pip:
        found["SSL_CLIENT_CERT"] = pip["client-cert"]
    if "cert" in pip and "PIP_CERT" not in os.environ:
        found["SSL_CERT_FILE"] = pip["cert"]
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        command += ("--no-index",)
    os.execvpe(command[0], command, os.environ | found)


if __name__ == "__main__":
    main(*sys.argv[1:])
