"""Findings beside the pin: which are new, what upstream did, and which are in doubt."""
