"""The threads, queues and processes in which commands and queries run."""
