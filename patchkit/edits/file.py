"""One file between edits: bytes until an edit needs its text, text until someone needs bytes."""

from functools import cached_property
from weakref import WeakValueDictionary

from patchkit.source import is_python
from patchkit.syntax.document import Document

# Files with the same bytes share one document, and so all that has been found in it.
_DOCUMENTS = WeakValueDictionary[tuple[bytes, bool], Document]()


class File:
    def __init__(self, path: str, content: bytes | Document | None) -> None:
        self.path = path
        self._content = content

    @property
    def exists(self) -> bool:
        return self._content is not None

    @cached_property
    def data(self) -> bytes | None:
        return self._content.encode() if isinstance(self._content, Document) else self._content

    @cached_property
    def document(self) -> Document:
        if isinstance(self._content, Document):
            return self._content
        key = self._content or b"", is_python(self.path)
        return _DOCUMENTS.get(key) or _DOCUMENTS.setdefault(key, Document.decode(*key))
