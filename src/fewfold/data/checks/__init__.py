"""Look for what would spoil a study. Nothing here changes the table or informs a model."""
