"""Plans a study's jobs and runs them."""
