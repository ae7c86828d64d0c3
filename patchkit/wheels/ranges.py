"""A remote file that is read in pieces."""

import io
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from patchkit.parallel import require_parent
from patchkit.progress import Progress, silent
from patchkit.wheels.archive import check_read_size

GAP_BYTES = 32 * 2**10  # reading across a gap this small costs less than another request
RUN_BYTES = 2 * 2**20  # longer runs are split, to be fetched side by side and retried cheaply
CONNECTIONS = 8


class NoRangesError(Exception):
    """The server does not answer range requests properly, so the file must be downloaded."""


def coalesce(spans: Iterable[range]) -> list[range]:
    runs: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        near = runs and span.start - runs[-1].stop <= GAP_BYTES
        if near and span.stop - runs[-1].start <= RUN_BYTES:
            runs[-1] = range(runs[-1].start, max(runs[-1].stop, span.stop))
        else:
            runs.append(span)
    return runs


class RangeFile(io.RawIOBase):
    """Holds the pieces that it has fetched, and fetches only what a read still lacks."""

    def __init__(self, filename: str, size: int, fetch: Callable[[range], bytes]) -> None:
        self.size = size
        self._filename = filename
        self._fetch = fetch
        self._pieces: dict[int, bytes] = {}
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError("seek before the start")  # as a real file does, and zipfile expects
        self._position = position
        return position

    def read(self, size: int = -1, /) -> bytes:
        start = self._position
        stop = self.size if size < 0 else min(start + size, self.size)
        check_read_size(stop - start, self._filename)
        for gap in self._gaps(range(start, stop)):
            self.hold(gap.start, self._fetch(gap))
        data = bytearray(max(stop - start, 0))
        for at, piece in self._pieces.items():
            low, high = max(start, at), min(stop, at + len(piece))
            if low < high:
                data[low - start : high - start] = piece[low - at : high - at]
        self._position += len(data)
        return bytes(data)

    def hold(self, start: int, data: bytes) -> None:
        self._pieces[start] = data

    def load(self, spans: Iterable[range], progress: Progress) -> None:
        """Fetch these in few requests, several at a time."""
        runs = [gap for run in coalesce(spans) for gap in self._gaps(run)]
        if not runs:
            return
        require_parent()
        total = sum(map(len, runs))
        shown = progress if total > RUN_BYTES else silent
        pool = ThreadPoolExecutor(CONNECTIONS)
        try:
            with shown(f"Reading {self._filename}", total) as advance:
                for run, data in zip(runs, pool.map(self._fetch, runs), strict=True):
                    self.hold(run.start, data)
                    advance(len(data))
        finally:
            pool.shutdown(cancel_futures=True)

    def _gaps(self, span: range) -> list[range]:
        gaps, reached = [], span.start
        for start, piece in sorted(self._pieces.items()):
            gaps.append(range(reached, min(start, span.stop)))
            reached = max(reached, start + len(piece))
        return [gap for gap in (*gaps, range(reached, span.stop)) if gap]
