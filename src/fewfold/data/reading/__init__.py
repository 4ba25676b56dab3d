"""From a file or an object in memory to a `Frame`, and from a frame's cells to numbers."""
