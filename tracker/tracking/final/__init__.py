"""Measuring a vehicle from all its views, once it has left."""
