"""One training set in, one fitted choice out. Everything that looks at the target is in here."""
