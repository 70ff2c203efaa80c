"""Everyday requests in plain words, which Emma's own code recognises and carries out, with any model or none."""
