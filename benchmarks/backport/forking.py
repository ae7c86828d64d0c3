"""Runs as a probe. torch is imported once, and each case then gets a process of its own."""

import json
import multiprocessing
import os
import re
import zlib
from importlib import import_module
from pathlib import Path

from patchkit_probe import stand_in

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
        failures.append(_with_stand_ins(case) if case["modules"] else {})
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


def _with_stand_ins(case):
    """Each package that turns out to be missing gets one, if the older release imports it too."""
    absent = set()
    while True:
        failed = _in_a_child(case, absent)
        missing = set(re.findall(r"No module named '(\w+)'", " ".join(failed.values())))
        if not (more := missing.intersection(case["imported"]) - absent):
            return failed
        absent |= more


def _in_a_child(case, absent):
    result = HERE / "result.json"
    result.write_text(json.dumps(dict.fromkeys(case["modules"], "the process died")))
    child = multiprocessing.get_context("fork").Process(target=_import, args=(case, absent, result))
    child.start()
    child.join()
    return json.loads(result.read_text())


def _import(case, absent, result):
    failed = {}
    stand_in(*absent)
    for path, module in case["modules"].items():
        try:
            for name in (*case["first"], module):
                import_module(name)
        except Exception as error:
            failed[path] = f"{type(error).__name__}: {error}".partition("\n")[0].partition(" (/")[0]
    result.write_text(json.dumps(failed))
