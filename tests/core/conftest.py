import pytest
from core.subjects import SUBJECTS


@pytest.fixture(scope="session", params=SUBJECTS)
def subject(request):
    return SUBJECTS[request.param]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A place for a model file, which property tests write again and again."""
    return tmp_path_factory.mktemp("models") / "model.lid"
