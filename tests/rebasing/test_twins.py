"""Packages of models are full of near copies. One that has moved must not pass for our code."""

from pathlib import Path

import pytest

OURS = """\
class Loader:
    def load(self, weights):
        params = dict(self.named_parameters())
        for name, weight in weights:
            params[name].copy_(weight)
        self.tie_embeddings(params)
        self.announce("llama", params)
"""
TWIN = OURS.replace('self.announce("llama", params)', "self.pack_experts(self.router, count=8)")
SWAP = "copy_(weight)", "copy_(weight, non_blocking=True)"
REST = "import os\n\nHOME = os.getcwd()\n"


def rebase(project, base, release, code):
    project.release("1.0", base, pin=True)
    project.vendor("--pristine")
    project.edit("llama.py", *SWAP)
    project.capture("fix", "--no-checks")
    project.release("2.0", release)
    project.run("rebase", "--to", "2.0", "--no-checks", code=code)


def named(text, name, parent=""):
    return text.replace("class Loader:", f"class {name}{parent and f'({parent})'}:")


HEIR = "class Loader(Base):\n    size = 1\n"
LOST = {
    "its file is deleted, and the twin's is renamed": (
        {"llama.py": OURS, "mixtral.py": TWIN},
        {"moe.py": TWIN},
    ),
    "its file is deleted, and the twin's of the same name changes its folder": (
        {"llama.py": OURS, "old/llama.py": TWIN},
        {"new/llama.py": TWIN},
    ),
    "two equal files become one": ({"llama.py": OURS, "mixtral.py": OURS}, {"common.py": OURS}),
    "it is deleted, and the twin's file is renamed": (
        {"llama.py": REST + OURS, "mixtral.py": TWIN},
        {"llama.py": REST, "moe.py": TWIN},
    ),
    "it is deleted, and the twin goes to another file": (
        {"llama.py": REST + OURS, "mixtral.py": REST + TWIN, "moe.py": REST},
        {"llama.py": REST, "mixtral.py": REST, "moe.py": REST + TWIN},
    ),
    "it is deleted, and a twin of another name comes to its file": (
        {"llama.py": REST + OURS, "mixtral.py": REST + named(OURS, "MoeLoader")},
        {"llama.py": REST + named(OURS, "MoeLoader"), "mixtral.py": REST},
    ),
    "it is deleted, and the twin is copied to another file": (
        {"llama.py": REST + OURS, "mixtral.py": TWIN},
        {"llama.py": REST, "mixtral.py": TWIN, "moe.py": TWIN},
    ),
    "its file is deleted, and the twin's is copied": (
        {"llama.py": OURS, "mixtral.py": TWIN},
        {"mixtral.py": TWIN, "moe.py": TWIN},
    ),
    "its file is deleted, and a new model has the method that all have": (
        {"llama.py": OURS, "mixtral.py": named(OURS, "Mixtral")},
        {"mixtral.py": named(OURS, "Mixtral"), "qwen.py": named(OURS, "Qwen") + REST},
    ),
    "its override is deleted, and the file of its base class is renamed": (
        {"llama.py": named(OURS, "Loader", "Base") + "    size = 1\n", "a.py": named(TWIN, "Base")},
        {"llama.py": HEIR, "b.py": named(TWIN, "Base")},
    ),
}
MOVED = {
    "the twin is deleted": ({"llama.py": OURS, "mixtral.py": TWIN}, {"dense.py": OURS}),
    "the twin moves too": (
        {"llama.py": OURS, "mixtral.py": TWIN},
        {"dense.py": OURS, "moe.py": TWIN},
    ),
    "an equal twin of another name stays": (
        {"llama.py": REST + OURS, "mixtral.py": named(OURS, "MoeLoader")},
        {"llama.py": REST, "mixtral.py": named(OURS, "MoeLoader"), "dense.py": OURS},
    ),
    "an equal file of another name stays": (
        {"llama.py": OURS, "mixtral.py": OURS},
        {"mixtral.py": OURS, "models/llama.py": OURS},
    ),
}


@pytest.mark.parametrize("name", LOST)
def test_a_twin_is_not_taken_for_code_that_is_gone(project, name):
    rebase(project, *LOST[name], code=1)


def test_a_method_goes_to_a_new_base_class_of_its_file_though_another_model_is_more_alike(project):
    base = named(TWIN, "Base")
    release = {"llama.py": f"{base}\n\n{HEIR}", "mixtral.py": TWIN}
    rebase(project, {"llama.py": OURS + "    size = 1\n", "mixtral.py": TWIN}, release, code=0)
    assert project.patched("2.0", "llama.py") == release["llama.py"].replace(*SWAP)


@pytest.mark.parametrize("name", MOVED)
def test_code_is_followed_past_its_twin(project, name):
    rebase(project, *MOVED[name], code=0)
    [home] = MOVED[name][1].keys() - {"llama.py", "mixtral.py", "moe.py"}
    assert project.patched("2.0", home) == OURS.replace(*SWAP)


SURVIVORS = {
    "it is one with its twin now": {"mixtral.py": REST, "common.py": OURS},
    "it is in two places now": {"mixtral.py": TWIN, "dense.py": OURS, "sparse.py": OURS},
}


@pytest.mark.parametrize("name", SURVIVORS)
@pytest.mark.parametrize("rest", [{}, {"llama.py": REST}], ids=["file", "class"])
def test_what_we_remove_is_not_gone_just_because_it_has_no_one_successor(project, name, rest):
    twin = SURVIVORS[name]["mixtral.py"].replace(REST, OURS)
    project.release("1.0", {"llama.py": REST * bool(rest) + OURS, "mixtral.py": twin}, pin=True)
    project.vendor("--pristine")
    Path("work/demo/llama.py").unlink()
    for path, text in rest.items():
        project.write(path, text)
    project.capture("fix", "--no-checks")
    project.release("2.0", SURVIVORS[name] | rest)
    assert "has only moved" in project.run("rebase", "--to", "2.0", "--no-checks", code=1).text
