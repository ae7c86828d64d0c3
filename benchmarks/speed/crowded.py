"""Many changes to one place: patches on one class, and imports in one file."""

from pathlib import Path

from benchmarks.speed.generated import Edit


def one_class(tree: Path, path: str, count: int) -> list[Edit]:
    """Writes a class with that many methods. Each gets an edit."""
    methods = (
        f"    def step_{n}(self, job):\n"
        f"        size = job.size_{n}() + self.offset\n"
        f"        if size > {n}:\n"
        f"            return self.split(job, size)\n"
        f"        return job.run(retries=1)\n\n"
        for n in range(count)
    )
    (tree / path).write_text("class Runner:\n    offset = 0\n\n" + "".join(methods))
    change = {"before": "job.run(retries=1)", "after": "job.run(retries=2)"}
    return [{"file": path, "scope": f"Runner.step_{n}", **change} for n in range(count)]


def imports(tree: Path, path: str, count: int) -> list[Edit]:
    """For a real file. Half of them join one statement, and the others each get their own."""
    assert (tree / path).is_file()
    codes = (f"from extra import name_{n}" if n % 2 else f"import extra_{n}" for n in range(count))
    return [{"file": path, "add": code} for code in codes]
