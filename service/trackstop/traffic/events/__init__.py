"""The event stream: Segment's tracking API, and what became of each message."""
