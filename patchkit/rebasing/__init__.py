"""Moving patches to a new release: locate, merge, keep the edits that serve, capture the rest.

`edit` does the first two for one edit, and is all that `gate` needs. `new_place` and
`other_files` refuse merges that only look clean. `patch` does all four steps for a patch. `entries`
says which steps replace which edits, and `forms` keeps what older pins still need.

For the edits in conflict, `regions` finds the statements of all three versions, `disputes` cuts
those down to the rows for `markers`, and `advice` says what upstream did. A rebase hands them to a
person as `offers` in `work`, and an upgrade in the `release_tree`, from which `resolving` takes the
changes back into `layers`. `renames` makes such changes by itself, where they are plain.
"""
