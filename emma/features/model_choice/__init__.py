"""Lets a person choose among the models that they are offered."""
