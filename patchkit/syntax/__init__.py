"""Python text as statements, scopes and expressions: matching and splicing, with no I/O."""
