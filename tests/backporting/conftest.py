from tests.support.index import index  # noqa: F401
from tests.support.probing import project  # noqa: F401
