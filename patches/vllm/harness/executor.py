"""What scripted executors share: one worker in the engine's process, with no device or KV cache."""

from concurrent.futures import Future
from dataclasses import fields

from vllm.v1.executor.abstract import Executor
from vllm.v1.outputs import ModelRunnerOutput


class ScriptedExecutor(Executor):
    """Sends the engine's calls to a `worker_class`, where vLLM would send them to a GPU."""

    worker_class: type

    @classmethod
    def supports_async_scheduling(cls):
        return True

    def _init_executor(self):
        self.worker = self.worker_class()

    def check_health(self):
        pass

    def collective_rpc(self, method, timeout=None, args=(), kwargs=None, non_block=False):
        # Calls that a worker does not know are about a device: to warm it up, say.
        handler = getattr(self.worker, method, None)
        results = [handler(*args, **(kwargs or {}))] if handler else []
        return _reply(results, non_block)

    def execute_model(self, scheduler_output, non_block=False):
        return _reply(self.worker.execute_model(scheduler_output), non_block)

    def sample_tokens(self, grammar_output, non_block=False):
        return _reply(self.worker.sample_tokens(grammar_output), non_block)


class ScriptedWorker:
    def get_kv_cache_spec(self):
        return {}

    get_kv_cache_layer_configs = get_kv_cache_spec  # its name by 0.35.0

    def get_supported_kv_cache_layouts(self):
        return ["LBNHC"]  # 0.30.0 and later want one even if nothing is cached


def runner_output(request_ids, **results):
    if any(field.name == "req_id_to_index" for field in fields(ModelRunnerOutput)):
        results["req_id_to_index"] = {name: index for index, name in enumerate(request_ids)}
    return ModelRunnerOutput(req_ids=list(request_ids), **results)


def _reply(result, non_block):
    if not non_block:
        return result
    future = Future()
    future.set_result(result)
    return future
