"""The real HTTP app, tokenizer manager and detokenizer of 0.4.10.post2, over a scripted model."""

import harness.cpu_0_4  # noqa: F401

# isort: split
import asyncio
import sys
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

from sglang.srt.entrypoints import http_server
from sglang.srt.managers.detokenizer_manager import DetokenizerManager
from sglang.srt.managers.template_manager import TemplateManager
from sglang.srt.managers.tokenizer_manager import TokenizerManager
from sglang.srt.server_args import ServerArgs

from harness.exchange import BaseServer, Script, over_the_wire
from harness.scheduler_0_4 import ScriptedScheduler

MODULES_AT_START = frozenset(sys.modules)
"""What was loaded once the app had been imported, before any model was served."""


class Server(BaseServer):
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
        manager = TokenizerManager(args, ports)
        self._detokenizer = DetokenizerManager(args, ports)
        # No socket is used, and one that is left open hangs the garbage collector.
        manager.send_to_scheduler.close()
        manager.recv_from_detokenizer.close()
        self._detokenizer.recv_from_scheduler.close()
        self._detokenizer.send_to_tokenizer.close()
        manager.send_to_scheduler = SimpleNamespace(send_pyobj=self._receive)
        manager.no_create_loop = True  # `_generate` delivers the outputs
        templates = TemplateManager()
        templates.initialize_templates(manager, args.model_path, args.chat_template)
        self._scheduler = ScriptedScheduler(args, manager.model_config, manager.tokenizer)
        super().__init__(http_server, manager, templates)

    async def _generate(self, request, script: Script) -> None:
        state = self.manager.rid_to_state[request.rid]
        for output in self._scheduler.generate(request, script):
            output = over_the_wire(output)
            if not self.manager.server_args.skip_tokenizer_init:
                output = over_the_wire(self._detokenizer._request_dispatcher(output))
            self.manager._result_dispatcher(output)
            while state.out_list and not state.finished and not script.slow_reader:
                await asyncio.sleep(0)
