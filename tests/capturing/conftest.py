from tests.support.authoring import project  # noqa: F401
from tests.support.index import index  # noqa: F401
