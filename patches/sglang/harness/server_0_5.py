"""The real HTTP app, tokenizer manager and detokenizer of 0.5.21 and later."""

import asyncio
from dataclasses import fields
from pathlib import Path
from unittest import mock
from uuid import uuid4

import harness.cpu_0_5  # noqa: F401

# isort: split
from sglang.srt.entrypoints import http_server
from sglang.srt.entrypoints.engine import init_tokenizer_manager
from sglang.srt.managers.detokenizer_manager import DetokenizerManager
from sglang.srt.runtime_context import SpawnRanks, publish
from sglang.srt.server_args import PortArgs, ServerArgs

from harness.exchange import BaseServer, Script, over_the_wire
from harness.scheduler_0_5 import ScriptedScheduler


class Server(BaseServer):
    def __init__(self, model_folder: Path, **server_args):
        self._args = args = ServerArgs(model_path=str(model_folder), device="cpu", **server_args)
        self._publish_settings()
        ports = PortArgs(**{field.name: f"inproc://{uuid4()}" for field in fields(PortArgs)})
        # Direct calls replace the sockets. A real one would block the collection of its context.
        with mock.patch("zmq.Context"), mock.patch("zmq.asyncio.Context"):
            manager, templates = init_tokenizer_manager(args, ports)
            self._detokenizer = DetokenizerManager(args, ports)
        self._scheduler = ScriptedScheduler(args, manager.model_config, manager.tokenizer)
        for limit in {"max_req_len", "max_req_input_len"} & vars(manager).keys():
            setattr(manager, limit, getattr(self._scheduler, limit))  # as the launcher does
        manager._dispatch_to_scheduler = self._dispatch
        manager.auto_create_handle_loop = lambda: None  # `_generate` delivers the outputs

        # The warm-up would call the server's own port, on which nothing listens here.
        with mock.patch.object(http_server, "_wait_and_warmup"):
            super().__init__(http_server, manager, templates)

    def _publish_settings(self) -> None:
        publish(self._args, role="tokenizer", ranks=SpawnRanks(world_rank=0))

    def _take_over_app(self) -> None:
        super()._take_over_app()
        self._publish_settings()
        http_server.app.is_single_tokenizer_mode = True
        http_server.app.warmup_thread_kwargs = {}

    def _dispatch(self, message) -> None:
        for request in getattr(message, "batch", [message]):
            self._receive(request)

    async def _generate(self, request, script: Script) -> None:
        state = self.manager.rid_to_state[request.rid]
        for output in self._scheduler.generate(request, script):
            output = self._detokenizer._request_dispatcher(over_the_wire(output))
            await self.manager._handle_batch_output(over_the_wire(output))
            while state.out_list and not state.finished and not script.slow_reader:
                await asyncio.sleep(0)
