"""Live traffic through other people's SDKs: the flags document, and the stream of events."""
