"""Three-way merges. *Ours* is the base with a patch, and *theirs* is upstream's next version.

Every merge starts from theirs and carries our changes over, so upstream's layout is what stays.
`runs` holds the rules, which `rows`, `blocks` and `code` apply to rows, statements and arguments.
"""
