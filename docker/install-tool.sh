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
if "$python" -m pip --version >/dev/null 2>&1; then
    "$python" -m pip --python "$environment/bin/python" install --quiet --no-compile "$source"
else
    uv pip install --quiet --python "$environment/bin/python" "$source"
fi
