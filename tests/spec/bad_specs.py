"""Specs that the loader and the schema must both reject, with what the error says."""

EDIT = '[[edit]]\nfile = "demo/a.py"\n'
SWAP = f'{EDIT}before = "a"\nafter = "b"\n'
FORM = '[[edit.either]]\nadd = "A = 1"\n'
HASH = f'sha256 = "{"0" * 64}"\n'
WAIVER = '[[waive]]\ncheck = "names"\nfile = "demo/a.py"\nname = "b"\n'
REASON = 'reason = "A builtin"\n'

BAD_SHAPES = [
    (SWAP + WAIVER, ":5: `reason` is missing.*why the finding is harmless"),
    (f'{SWAP}{WAIVER}reason = " "', "`reason` is empty"),
    (f"{SWAP}{WAIVER}reason = true", "`reason` has a wrong value"),
    (f"{SWAP}[[waive]]\n{REASON}", "`check` is missing"),
    (f'{SWAP}{WAIVER}{REASON}releases = "2.0"', "`releases` holds '2.0'"),
    (f"{SWAP}{WAIVER}{REASON}line = 3", "unknown key 'line'.*lines drift"),
    (f'{WAIVER}{REASON}since = "1"\n{SWAP}', "unknown key 'since'.*above the first"),
    (SWAP + WAIVER.replace("names", "Name") + REASON, "no check 'Name'.*Did you mean 'names'"),
    (SWAP + WAIVER.replace("names", "compile") + REASON, "cannot be waived"),
    (SWAP + WAIVER.replace("[[waive]]", "[waive]") + REASON, r"`waive` has a wrong value.*\[\["),
    (f'fixed_in = "1"\n{SWAP}', "unknown key 'fixed_in'.*Did you mean 'fixed-in'"),
    (f'{SWAP}scpoe = "f"', ":1: unknown key 'scpoe'.*Did you mean 'scope'"),
    (f'{SWAP}since = "1"', "unknown key 'since'.*above the first"),
    (f"since = 0.24\n{SWAP}", "`since` has a wrong value.*in quotes"),
    (f'requires = "other"\n{SWAP}', "`requires` has a wrong value.*A list"),
    (f"requires = [1]\n{SWAP}", "`requires` has a wrong value"),
    (SWAP.replace("[[edit]]", "[edit]"), r"`edit` has a wrong value.*\[\[edit\]\]"),
    (EDIT, "an edit needs one of"),
    ('[[edit]]\nadd = "A = 1"', "`file` is missing"),
    (f'{EDIT}before = "a"', "`after` is missing"),
    (f'{SWAP}add = "A = 1"', "`add` does not go with `before`"),
    (f'{EDIT}add = "A = 1"\nmatch = "1 of 2"', "`match` does not go with `add`"),
    (f'{SWAP}match = "second"', "`match` must read like"),
    (f'{SWAP}match = "0 of 2"', "`match` must read like"),
    (f'{SWAP}releases = "2.0"', "`releases` holds '2.0'"),
    (f'{SWAP}releases = ""', "`releases` holds ''"),
    (f'{EDIT}{FORM}releases = "<2"', "`releases` does not go with `add`"),
    (f"{SWAP}copies = -1", "`copies` has a wrong value"),
    (f'{SWAP}exact = "yes"', "`exact` has a wrong value"),
    (f'{EDIT}sha256 = "abc"\ndelete = true', "`sha256` has a wrong value"),
    (f"{EDIT}delete = true", "an edit needs one of"),
    (f"{EDIT}either = []", "`either` is empty"),
    (f"{SWAP}{FORM}", "`after` does not go with `either`"),
    (f"{EDIT}{FORM}bellow = 1", "Did you mean 'below'"),
    (f"{EDIT}[[edit.either]]\n[[edit.either.either]]", "`either` cannot be nested here"),
    (f'{EDIT}[[edit.edit]]\nadd = "A = 1"', "`edit` cannot be nested here"),
]

# A schema does not see these.
BAD_MEANINGS = [
    (SWAP + WAIVER.replace("demo/", "/demo/") + REASON, "not a path inside the tree"),
    ("", "changes nothing"),
    ("summary = open\n", "not valid TOML.*line 1"),
    (f'since = ">=1"\n{SWAP}', "`since` holds '>=1'"),
    (f'fixed-in = "1.0+cu130"\n{SWAP}', "`fixed-in` holds"),
    (f'since = "2"\nfixed-in = "1"\n{SWAP}', "`fixed-in` is below `since`"),
    (f'{SWAP}releases = ">=2,<1"', "`releases` holds"),
    (f'parked = "Later"\n{SWAP}', "`parked` and `parked-at` go together"),
    (f'parked = "Later"\nparked-at = "old"\n{SWAP}', "`parked-at` holds"),
    (f'needs = ["a b"]\n{SWAP}', "`needs` holds 'a b'"),
    (f'{SWAP}match = "3 of 2"', "no place 3 of 2"),
    (f"{SWAP}exact = true\ncopies = 1", "`copies` does not go with exact text"),
    (f'{SWAP}exact = true\nwithin = "try:"', "`within` does not go with exact text"),
    (SWAP.replace("demo/", "C:/"), "must be a path inside the tree"),
    (SWAP.replace("demo/", "demo\\\\"), "must be a path inside the tree"),
    (SWAP.replace(".py", ".txt") + 'scope = "f"', "is not Python"),
    (f"{EDIT}{HASH}", "needs either delete = true or files/demo/a.py"),
    (f'{EDIT}{HASH}delete = true\nscope = "f"', "`scope` does not go with `sha256`"),
]
