"""Fitting a few readable rules to a table that says what each action loses in each state.

The `default` learners and `dfql prune` share it. Arrays have one state a column, in the task's
units, and are single precision, which halves the time.
"""
