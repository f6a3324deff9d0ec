"""Counting and timing vehicles by their lamps."""
