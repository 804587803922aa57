"""Searching a space. Its points are arms that are added as they are used."""
