"""One HTTP exchange with SGLang's real app over a scripted model: the part that all releases share.

The app and the managers share one process and one event loop, with direct calls for their sockets,
so that a test decides exactly how the output is cut into chunks.
"""

import asyncio
import json
import logging
import pickle
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import httpx
from starlette.datastructures import State

_PATIENCE_SECONDS = 60  # turns a hang into an error
if sys.version_info < (3, 11):
    from exceptiongroup import ExceptionGroup  # anyio brings it

_LOOP = asyncio.new_event_loop()


@dataclass(frozen=True)
class Script:
    """What the model writes for one choice. After the last token it writes end-of-sequence."""

    tokens: Sequence[int]
    steps: Sequence[int] = ()
    """How many tokens each step yields, as under speculative decoding. Later steps yield one."""
    slow_reader: bool = False
    """Outputs pile up in the tokenizer manager instead of being read one by one."""
    abort_after: int | None = None
    """The request is aborted once it has this many tokens."""


def logprob_at(position: int, rank: int = 0) -> float:
    """The scripted logprob. The token of each rank is the chosen token's id plus the rank."""
    return -(position + 1) / 64 - rank


@dataclass(frozen=True)
class Exchange:
    status: int
    text: str
    requests: list
    """The `TokenizedGenerateReqInput` that reached the scheduler, one for each choice."""

    def json(self):
        return json.loads(self.text)

    def events(self) -> list[dict]:
        """The server-sent events of a stream, which must end in [DONE]."""
        *events, last = [event.removeprefix("data: ") for event in self.text.strip().split("\n\n")]
        assert last == "[DONE]", f"the stream broke off: {self.text[-500:]}"
        return [json.loads(event) for event in events]


class BaseServer(ABC):
    """A subclass builds its release's managers, and sends their requests to `_receive`."""

    def __init__(self, http_server, manager, templates):
        self.manager = manager
        self.templates = templates
        self.tokenizer = manager.tokenizer
        self.app_state = State()
        self._http_server = http_server
        self._scripts: list[Script] = []
        self._requests = []
        self._tasks: asyncio.TaskGroup | None = None
        _LOOP.run_until_complete(self._start_app())

    def post(self, path: str, body: dict, *scripts: Script) -> Exchange:
        """Send a request. Its choices take the scripts in order."""
        self._scripts, self._requests = list(scripts), []
        try:
            response = _LOOP.run_until_complete(self._post(path, body))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None  # its type tells a failure from a broken probe
        return Exchange(response.status_code, response.text, self._requests)

    @abstractmethod
    async def _generate(self, request, script: Script) -> None:
        """Run one request, and deliver its outputs to the tokenizer manager."""

    def _take_over_app(self) -> None:
        """The app is a global, which the servers of one test run take in turns."""
        module = self._http_server
        module.set_global_state(module._GlobalState(self.manager, self.templates, {}))
        module.app.server_args = self.manager.server_args
        module.app.state = self.app_state

    async def _start_app(self) -> None:
        self._take_over_app()
        async with self._http_server.lifespan(self._http_server.app):
            pass

    async def _post(self, path: str, body: dict) -> httpx.Response:
        self._take_over_app()
        transport = httpx.ASGITransport(self._respond)
        client = httpx.AsyncClient(transport=transport, base_url="http://probe")
        async with asyncio.timeout(_PATIENCE_SECONDS), client, asyncio.TaskGroup() as self._tasks:
            headers = {"content-type": "application/json"}
            return await client.post(path, content=json.dumps(body), headers=headers)

    def _receive(self, request) -> None:
        request = over_the_wire(request)
        # With n above 1, a request for no tokens comes first, to fill the prefix cache.
        if request.sampling_params.max_new_tokens == 0 and request.sampling_params.n > 1:
            script = Script([])
        else:
            script = self._scripts.pop(0) if self._scripts else Script([])
            self._requests.append(over_the_wire(request))
        self._tasks.create_task(self._generate(request, script))

    async def _respond(self, scope, receive, send) -> None:
        """The app, up to the end of its response. After a stream it would sleep for two seconds."""
        sent = asyncio.Event()
        complete = False

        async def watch(message):
            nonlocal complete
            await send(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                complete = True
                sent.set()

        serving = asyncio.create_task(self._http_server.app(scope, receive, watch))
        serving.add_done_callback(lambda _: sent.set())
        await sent.wait()
        serving.cancel()
        (outcome,) = await asyncio.gather(serving, return_exceptions=True)
        if isinstance(outcome, Exception):
            logging.getLogger(__name__).error("The server raised", exc_info=outcome)
        # A client sees an error as status 500 before the response starts, and as a drop after.
        assert complete, f"the server dropped the connection: {outcome!r}"


def over_the_wire(message):
    return pickle.loads(pickle.dumps(message))
