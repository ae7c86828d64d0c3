"""Where a change to the base belongs in another release, judged on hashes alone.

`hashes` turns statements into hashes, and `difference` says what an edit did to the base.
`alignment` lines the base up with a release, `comparison` says what has become of each change's
surroundings, and `rules` places it, unless `doubts`, `branches` or `own_moves` object.
`apply` and the merge share all of it.
"""
