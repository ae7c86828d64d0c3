"""How often a tool carries a patch to a newer release, and how often it is silently wrong."""
