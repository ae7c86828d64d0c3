"""What the rules know of a release: its definitions, what names mean, and what runs."""
