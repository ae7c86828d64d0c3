"""Runs as a probe. torch is imported once, and each case then gets a process of its own."""

import json
import multiprocessing
import os
import zlib
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent


def test_imports(request):
    tree = request.config.getoption("patchkit_tree")
    for slow in ("torch", "torch._dynamo", "transformers.processing_utils"):
        import_module(slow)
    failures = []
    for case in json.loads((HERE / "cases.json").read_text()):
        files = {tree / path: text and bytes.fromhex(text) for path, text in case["files"].items()}
        originals = {file: file.read_bytes() if file.exists() else None for file in files}
        _write(files)
        failures.append(_in_a_child(case) if case["modules"] else {})
        _write(originals)
    (HERE / "failures.json").write_text(json.dumps(failures))


def _write(files):
    for file, data in files.items():
        if data is None:
            file.unlink()
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data or b"")
        seconds = zlib.crc32(data or b"") % 2**31  # as the runner dates them, for the bytecode
        os.utime(file, (seconds, seconds))


def _in_a_child(case):
    result = HERE / "result.json"
    result.write_text(json.dumps(dict.fromkeys(case["modules"], "the process died")))
    child = multiprocessing.get_context("fork").Process(target=_import, args=(case, result))
    child.start()
    child.join()
    return json.loads(result.read_text())


def _import(case, result):
    failed = {}
    for path, module in case["modules"].items():
        try:
            for name in (*case["first"], module):
                import_module(name)
        except Exception as error:
            failed[path] = f"{type(error).__name__}: {error}".partition("\n")[0].partition(" (/")[0]
    result.write_text(json.dumps(failed))
