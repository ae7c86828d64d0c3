"""The real HTTP app, tokenizer manager and detokenizer of 0.4.10.post2, over a scripted model.

They share one process and one event loop, with direct calls for their sockets, so that a test decides
exactly how the output is cut into chunks.
"""

import asyncio
import json
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import httpx
from sglang.srt.entrypoints import http_server
from sglang.srt.managers.detokenizer_manager import DetokenizerManager
from sglang.srt.managers.template_manager import TemplateManager
from sglang.srt.managers.tokenizer_manager import TokenizerManager
from sglang.srt.server_args import ServerArgs
from starlette.datastructures import State

import harness.cpu_0_4  # noqa: F401
from harness.scripted_scheduler import Script, ScriptedScheduler

MODULES_AT_START = frozenset(sys.modules)
"""What was loaded once the app had been imported, before any model was served."""

_PATIENCE_SECONDS = 60  # turns a hang into an error
_LOOP = asyncio.new_event_loop()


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


class Server:
    def __init__(self, model_folder: Path, **server_args):
        args = ServerArgs(
            model_path=str(model_folder),
            device="cpu",
            attention_backend="triton",  # never run, but 0.5.0rc0 insists on it for gpt-oss
            **server_args,
        )
        ports = SimpleNamespace(
            tokenizer_ipc_name=f"inproc://{uuid4()}",
            scheduler_input_ipc_name=f"inproc://{uuid4()}",
            detokenizer_ipc_name=f"inproc://{uuid4()}",
        )
        self.manager = TokenizerManager(args, ports)
        self.tokenizer = self.manager.tokenizer
        self.templates = TemplateManager()
        self.templates.initialize_templates(self.manager, args.model_path, args.chat_template)
        self._detokenizer = DetokenizerManager(args, ports)
        self._scheduler = ScriptedScheduler(args, self.manager.model_config, self.tokenizer)

        self.manager.send_to_scheduler.close()
        self.manager.send_to_scheduler = SimpleNamespace(send_pyobj=self._receive)
        self.manager.no_create_loop = True  # `_generate` delivers the outputs
        self._scripts: list[Script] = []
        self._requests = []
        self._tasks: asyncio.TaskGroup | None = None

        self.app_state = State()
        _LOOP.run_until_complete(self._start_app())

    def post(self, path: str, body: dict, *scripts: Script) -> Exchange:
        """Send a request. Its choices take the scripts in order."""
        self._scripts, self._requests = list(scripts), []
        response = _LOOP.run_until_complete(self._post(path, body))
        return Exchange(response.status_code, response.text, self._requests)

    def _take_over_app(self) -> None:
        """The app is a global, which the servers of one test run take in turns."""
        http_server.set_global_state(http_server._GlobalState(self.manager, self.templates, {}))
        http_server.app.server_args = self.manager.server_args
        http_server.app.state = self.app_state

    async def _start_app(self) -> None:
        self._take_over_app()
        async with http_server.lifespan(http_server.app):
            pass

    async def _post(self, path: str, body: dict) -> httpx.Response:
        self._take_over_app()
        client = httpx.AsyncClient(transport=httpx.ASGITransport(_app), base_url="http://probe")
        async with asyncio.timeout(_PATIENCE_SECONDS), client, asyncio.TaskGroup() as self._tasks:
            headers = {"content-type": "application/json"}
            return await client.post(path, content=json.dumps(body), headers=headers)

    def _receive(self, request) -> None:
        request = _over_the_wire(request)
        # With n above 1, a request for no tokens comes first, to fill the prefix cache.
        if request.sampling_params.max_new_tokens == 0 and request.sampling_params.n > 1:
            script = Script([])
        else:
            script = self._scripts.pop(0) if self._scripts else Script([])
            self._requests.append(_over_the_wire(request))
        self._tasks.create_task(self._generate(request, script))

    async def _generate(self, request, script: Script) -> None:
        state = self.manager.rid_to_state[request.rid]
        for output in self._scheduler.generate(request, script):
            output = _over_the_wire(output)
            if not self.manager.server_args.skip_tokenizer_init:
                output = _over_the_wire(self._detokenizer._request_dispatcher(output))
            self.manager._result_dispatcher(output)
            while state.out_list and not state.finished and not script.slow_reader:
                await asyncio.sleep(0)


def _over_the_wire(message):
    return pickle.loads(pickle.dumps(message))


async def _app(scope, receive, send) -> None:
    """The app, up to the end of its response. After a stream it would sleep for two seconds."""
    sent = asyncio.Event()

    async def watch(message):
        await send(message)
        if message["type"] == "http.response.body" and not message.get("more_body"):
            sent.set()

    serving = asyncio.create_task(http_server.app(scope, receive, watch))
    serving.add_done_callback(lambda _: sent.set())
    await sent.wait()
    serving.cancel()
    (outcome,) = await asyncio.gather(serving, return_exceptions=True)
    # A client would see a dropped connection.
    assert not isinstance(outcome, Exception), f"the server raised {outcome!r}"
