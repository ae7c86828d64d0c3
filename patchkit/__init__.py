"""Carry source patches on Python packages."""
