"""Where a change to the base belongs in another release, judged on hashes alone.

`hashes` turns statements into hashes, `alignment` lines two versions up, `difference` says what an
edit did to the base, and `rules` places that. `apply` and the merge share all of it.
"""
