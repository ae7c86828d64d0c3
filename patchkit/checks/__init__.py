"""Evidence that patched code works: static checks and probe runs."""
