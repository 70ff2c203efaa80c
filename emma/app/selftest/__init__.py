"""A scratch Emma with a scripted model, on which the promise is checked. The tests use it too."""
