"""Bounds on what one request can make the server hold or do, before any route sees it."""
