"""Moving patches to a new release.

`patch` carries a patch, and `scope` each part of it. `follow` and `traces` find where its code
went, and `hunk` merges the change into that. `entries` says which steps replace which edits, and
`forms` keeps what older pins still need. `work` holds the files that a person has to resolve, and
`resolution` reads them back.
"""
