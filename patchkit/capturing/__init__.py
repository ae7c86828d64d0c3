"""Two versions of a file in, the edits that turn one into the other out.

`changes` cuts the difference into single changes. For each, the `by_*` modules propose edits, and
`file` takes the cheapest one that the engine itself shows to be right.
"""
