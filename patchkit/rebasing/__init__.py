"""Moving patches to a new release: locate, merge, keep the edits that serve, capture the rest.

`edit` does the first two for one edit, and is all that `gate` needs. `patch` does all four for a
patch. `entries` says which steps replace which edits, and `forms` keeps what older pins still need.
`conflicts` marks up what a person has to resolve, and `work` holds those files.
"""
