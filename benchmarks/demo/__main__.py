"""`make demo`: the same requests through vLLM as released, and with the shipped patches.

Exits 1 unless each kind of request has invalid answers without the patches, and none with them.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.demo.requests import KINDS
from patchkit import vendor
from patchkit.checks.probes.environment import environment_python
from patchkit.checks.probes.requirements import probe_requirements
from patchkit.checks.probes.runner import HELPERS
from patchkit.cli.output import progress
from patchkit.spec.load import SHIPPED
from patchkit.wheels.cache import cache_root

ROOT = Path(__file__).parents[2]
Replies = dict[str, list[str]]  # by the kind of request


def serve(tree: Path, *, patched: bool) -> Replies:
    """Run `serving` in the environment of the probes."""
    made = vendor("vllm", tree, patches=["shipped"], pristine=not patched, progress=progress)
    if not made.ok:
        raise click.ClickException("the patches do not fit the pin; run `patchkit verify`")
    cache, version, out = cache_root() / "probes", made.pin.version, tree / "replies.json"
    python = environment_python(probe_requirements(made.patch_set, version, ()), cache, progress)
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, (tree, ROOT, SHIPPED / "vllm", HELPERS))),
        "PYTHONPYCACHEPREFIX": str(cache / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
        "PATCHKIT_PROBE_CACHE": str(cache / "data"),
        "PATCHKIT_PROBE_VERSION": version,
    }
    with progress(f"Serving with vllm {version}, {'patched' if patched else 'as released'}"):
        command = [python, "-m", "benchmarks.demo.serving", out]
        done = subprocess.run(command, env=os.environ | variables, cwd=tree, capture_output=True)
    if done.returncode:
        raise click.ClickException(done.stderr.decode(errors="replace")[-3000:])
    replies: Replies = json.loads(out.read_bytes())
    return replies


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        released, patched = (serve(Path(folder), patched=each) for each in (False, True))
    shown = []
    for name, kind in KINDS.items():
        wrong = [[not kind.is_valid(reply) for reply in side[name]] for side in (released, patched)]
        example = next((flags.index(True) for flags in reversed(wrong) if any(flags)), 0)
        click.echo(f"\n{name}")
        for label, side, flags in zip(
            ("released", "patched"), (released, patched), wrong, strict=True
        ):
            count = f"{sum(flags):>2} of {len(flags)} invalid"
            click.echo(f"  {label:<9} {count}  {side[name][example]!r}")
        shown.append(any(wrong[0]) and not any(wrong[1]))
    sys.exit(0 if all(shown) else 1)


if __name__ == "__main__":
    main()
