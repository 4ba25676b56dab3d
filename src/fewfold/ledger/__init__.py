"""What the jobs recorded, and the study folder that holds it."""
