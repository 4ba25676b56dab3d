"""From a user's table to a task, and from a task's rows to an encoded matrix."""
