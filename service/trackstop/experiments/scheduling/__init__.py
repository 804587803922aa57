"""Shares the server among teams: its processors, its reading threads and its temporary disk."""
