"""The one turn pipeline, which every surface calls."""
