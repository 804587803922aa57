"""What lets teams share a server: their keys, their webhooks, and erasing a unit."""
