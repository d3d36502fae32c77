import pytest

from tests.projects.whole_project import whole_project


@pytest.fixture(scope="session")
def project():
    return whole_project()
