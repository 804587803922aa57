"""What callers send, what they are told, and why a request is refused."""
