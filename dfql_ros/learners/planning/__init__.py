"""The `default` presets: a few readable rules, found by planning on a learned model.

Batches have one state a column, scaled so that what has been seen spans -1 to 1, and are single
precision, which halves the time. docs/algorithms/default.md describes the method.
"""
