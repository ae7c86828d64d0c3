#!/bin/sh
# Inside the image build: install-tool.sh PYTHON SOURCE ENVIRONMENT
set -eu
python=$1 source=$2 environment=$3

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || {
    echo "patchkit needs Python 3.10 or later in the base image; name one in PYTHON." >&2
    echo "For an older one, install a wheel from \`patchkit export --format wheel\`." >&2
    exit 2
}
if [ -s /run/secrets/pip-config ]; then
    export PIP_CONFIG_FILE=/run/secrets/pip-config
fi
if [ -s /run/secrets/index-ca ]; then
    export PIP_CERT=/run/secrets/index-ca SSL_CERT_FILE=/run/secrets/index-ca
fi
# Constraints of the serving environment have no bearing on this one.
unset PIP_CONSTRAINT UV_CONSTRAINT UV_OVERRIDE PYTHONPATH

"$python" -m venv --without-pip "$environment"
if pip=$("$python" -c 'import pip; print(pip.__path__[0])' 2>/dev/null); then
    # The environment borrows pip alone. `pip --python` is too new for Ubuntu 22.04's.
    borrowed=$(mktemp -d)
    trap 'rm -rf "$borrowed"' EXIT
    ln -s "$pip" "$borrowed/pip"
    PYTHONPATH=$borrowed "$environment/bin/python" -m pip install --quiet --no-compile "$source"
elif command -v uv >/dev/null; then
    "$python" "$(dirname "$0")/pip_to_uv.py" "${PIP_CONFIG_FILE:-/dev/null}" \
        uv pip install --quiet --python "$environment/bin/python" "$source"
else
    echo "The base image needs pip for $python, or uv." >&2
    exit 2
fi
