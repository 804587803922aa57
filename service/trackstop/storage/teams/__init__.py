"""The SQL of what teams share a server by: keys, webhooks and erasure."""
