"""Python text as lines, scopes and expressions: matching and splicing, with no I/O."""
