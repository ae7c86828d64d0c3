"""Patches and a source in, every edit's state and every file's new bytes out. Writes nothing."""
