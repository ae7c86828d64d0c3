"""Backports changed functions, chosen by seed. See README.md."""
