"""What editors and tools leave behind."""

from fnmatch import fnmatchcase

LITTER = (
    *("*~", "*.orig", "*.rej", "*.bak", "*.backup", "*.old", "*.save", "*.tmp", "*.py-e"),
    *("*/.*.sw?", "*/.DS_Store", "*/._*", "*/.#*", "*/#*#", "*/.*_cache", "*/.ipynb_checkpoints"),
    *(f"*_{side}_[0-9]*" for side in ("BACKUP", "BASE", "LOCAL", "REMOTE")),
)


def is_litter(path: str) -> bool:
    return any(fnmatchcase(path, form) for each in LITTER for form in (each, f"{each}/*"))
