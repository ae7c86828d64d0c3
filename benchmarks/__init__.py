"""Measurements of patchkit beside the tools that people use today."""
