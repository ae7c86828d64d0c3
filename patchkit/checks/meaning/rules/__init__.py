"""The checks of meaning, one kind of fault to a module."""
