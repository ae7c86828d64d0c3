"""Cuts streamed text at a stop string."""

from __future__ import annotations

from collections.abc import Iterable

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest


def stop_strings(request: ChatCompletionRequest) -> list[str]:
    """An empty one is left out, as it would match at once."""
    stops = [request.stop] if isinstance(request.stop, str) else request.stop or []
    return [stop for stop in stops if stop]


class StopTrimmer:
    """Holds back text for as long as it may be the start of a stop string."""

    def __init__(self, stops: Iterable[str]) -> None:
        self._stops = tuple(stops)
        self._held = ""
        self.matched: str | None = None

    def push(self, text: str) -> str:
        """Return the text that is now safe to send. After a match there is none."""
        if self.matched is not None:
            return ""
        text = self.flush() + text
        if found := [stop for stop in self._stops if stop in text]:
            self.matched = min(found, key=text.index)
            return text[: text.index(self.matched)]
        for start in range(len(text)):
            if any(stop.startswith(text[start:]) for stop in self._stops):
                self._held = text[start:]
                return text[:start]
        return text

    def flush(self) -> str:
        """Return the held text, as nothing will follow it."""
        held, self._held = self._held, ""
        return held
