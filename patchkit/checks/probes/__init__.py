"""Running probes and contracts on a release, and judging what they show."""
