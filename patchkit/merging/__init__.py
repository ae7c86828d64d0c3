"""Three-way merge by syntax, and finding where code went. Texts in, text or clashes out.

`follow_files` and `follow` find code in the new `release`, and `places` each change within it.
`excerpts` makes the changes there. One statement that both sides changed goes to `statement`, which
merges its `nodes` and its `rows`, both as `sequences`. `untouched` places rows without any syntax.
`order`, `replay` with `renamed_imports`, and `logs` settle kinds of clash that have one answer.
`comments` keeps comments, and `uses` tells a use of a name that has only moved from a new one.
`gains` finds the file that has taken in what another has lost.
"""
