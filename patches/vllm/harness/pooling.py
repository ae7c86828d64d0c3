"""vLLM's own API server and engine process, serving a scripted pooling model without a port."""

import asyncio
from contextlib import contextmanager

import httpx
import torch
from vllm import AsyncEngineArgs
from vllm.entrypoints.cli.serve import make_arg_parser
from vllm.entrypoints.openai.api_server import build_app, init_app_state
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.engine.async_llm import AsyncLLM

from harness.executor import ScriptedExecutor, ScriptedWorker, runner_output
from harness.model import model_path

MODEL_NAME = "scripted"
MAX_MODEL_LEN = 16
FILLER = -0.3  # no dtype holds it exactly, so its bytes show the rounding


class Server:
    """Each token pools to `[its id, FILLER]`. A task that gives one vector takes the last's."""

    def __init__(self, runner, app, engine):
        self._runner = runner
        self.schemas = app.openapi()["components"]["schemas"]
        # vLLM makes its error responses in a handler, after which Starlette raises again.
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        self._client = httpx.AsyncClient(transport=transport, base_url="http://localhost")
        self.engine_requests = []  # what the latest call sent to the engine's process
        send = engine.engine_core.add_request_async

        async def record_and_send(request):
            self.engine_requests.append(request)
            await send(request)

        engine.engine_core.add_request_async = record_and_send

    def pool(self, **body):
        self.engine_requests.clear()
        return self._runner.run(asyncio.wait_for(self._client.post("/pooling", json=body), 60))


@contextmanager
def serve(task):
    args = make_arg_parser(FlexibleArgumentParser()).parse_args(
        [
            f"--model={model_path()}",
            f"--served-model-name={MODEL_NAME}",
            f"--max-model-len={MAX_MODEL_LEN}",
            f"--pooler-config.task={task}",
            "--runner=pooling",
            "--scheduling-policy=priority",
            "--dtype=float32",
            "--enforce-eager",
            "--no-enable-prefix-caching",
            "--disable-log-stats",
        ]
    )
    args.distributed_executor_backend = _Executor
    with asyncio.Runner() as runner:
        engine = AsyncLLM.from_engine_args(AsyncEngineArgs.from_cli_args(args))
        try:
            yield Server(runner, runner.run(_build_app(engine, args)), engine)
        finally:
            engine.shutdown()


async def _build_app(engine, args):
    tasks = await engine.get_supported_tasks()
    app = build_app(args, tasks, engine.model_config)
    await init_app_state(engine, app.state, args, tasks)
    return app


class _Worker(ScriptedWorker):
    def get_supported_tasks(self):
        return ("embed", "token_embed")

    def execute_model(self, scheduled):
        requests = scheduled.scheduled_new_reqs
        return runner_output(
            [request.req_id for request in requests],
            sampled_token_ids=[[] for _ in requests],
            pooler_output=[_pool(request) for request in requests],
        )


def _pool(request):
    rows = torch.tensor([[token, FILLER] for token in request.prompt_token_ids])
    return rows if request.pooling_params.task == "token_embed" else rows[-1]


class _Executor(ScriptedExecutor):
    worker_class = _Worker
