"""Wiring, listeners and background work: the only place that knows every part."""
