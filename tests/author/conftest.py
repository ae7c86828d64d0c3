import pytest

from tests.support.authoring import Project
from tests.support.index import index  # noqa: F401


@pytest.fixture
def project(index, tmp_path, monkeypatch):  # noqa: F811
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return Project(index)
