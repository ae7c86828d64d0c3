"""Moving patches to a new release.

`patch` carries a patch, one scope at a time. `follow` and `traces` find where its code went,
and `hunk` merges the change into it. `entries` says which steps replace which edits, `forms` keeps
what older pins still need. `work` holds the files that a person has to resolve, and `resolution`
reads them back.
"""
