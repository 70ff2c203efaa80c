"""The HTTP API. A route only translates a request in and renders events out."""
