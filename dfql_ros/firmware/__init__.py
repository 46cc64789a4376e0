"""Whole programs for a microcontroller, from the sensors through the rules to the wheels."""
