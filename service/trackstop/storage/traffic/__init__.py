"""The SQL of the event stream."""
