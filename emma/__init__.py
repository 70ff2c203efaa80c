"""Emma: one assistant for many people, with nothing shared by accident."""

__version__ = "0.1.0"
