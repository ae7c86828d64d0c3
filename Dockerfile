# Adds one layer to a serving image: the patched files, RECORD, bytecode and the receipt.
# See docs/docker.md.
ARG BASE_IMAGE=docker.io/vllm/vllm-openai:v0.24.0

# `--build-context patches=DIR` puts your own folder in the place of this stage.
FROM scratch AS patches
COPY patches/ /

# patchkit gets an environment of its own, on the base's Python, in a stage that is thrown away.
FROM ${BASE_IMAGE} AS tool
ARG PYTHON=python3
USER root
COPY . /src/patchkit
RUN --mount=type=secret,id=pip-config --mount=type=secret,id=index-ca \
    sh /src/patchkit/docker/install-tool.sh "${PYTHON}" /src/patchkit /opt/patchkit
COPY --from=patches / /opt/patchkit/patches

FROM ${BASE_IMAGE}
ARG PYTHON=python3
ARG TARGET=vllm
ARG APPLY_FLAGS=
RUN --mount=type=bind,from=tool,source=/opt/patchkit,target=/opt/patchkit \
    PYTHONDONTWRITEBYTECODE=1 /opt/patchkit/bin/python -I -B -m patchkit apply \
    $(printf ' --target %s' ${TARGET}) --python "$(command -v "${PYTHON}")" \
    --patches /opt/patchkit/patches ${APPLY_FLAGS}
