"""Draw the README's picture from real output: python docs/picture.py"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

DOCS = Path(__file__).parent
RELEASES = ("0.24.0", "0.26.0")


def patchkit(words: str, folder: str) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "patchkit", *shlex.split(words)],
        cwd=folder,
        env={**os.environ, "FORCE_COLOR": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.stdout


def main() -> None:
    console = Console(record=True, width=80)
    path, spec = re.findall(r"(?s)```toml\n# (\S+)\n(.*?)```", (DOCS / "../README.md").read_text())[
        0
    ]
    with tempfile.TemporaryDirectory(prefix="") as folder:
        Path(folder, path).parent.mkdir(parents=True)
        Path(folder, path).write_text(spec)
        for release in RELEASES:
            patchkit(f"pin vllm=={release}", folder)
            patchkit(f"vendor --target vllm --pin {release} --tree {release} --pristine", folder)
            command = f"apply --target vllm --tree {release}"
            console.print(Text(f"$ patchkit {command}", "bold"))
            console.print(Text.from_ansi(patchkit(command, folder).replace(f"{folder}/", "")))
    # The picture must not fetch fonts from elsewhere.
    picture = re.sub(r"(?s)@font-face \{.*?\}", "", console.export_svg(title=""))
    (DOCS / "picture.svg").write_text(picture)


if __name__ == "__main__":
    main()
