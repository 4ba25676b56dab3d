"""A model with an equation, for one row at a time: a form on screen, a points chart on paper."""
