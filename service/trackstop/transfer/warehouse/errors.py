"""What stops a sync before anything is sent."""


class SyncError(Exception):
    """Its message gives the cause and the cure, and holds no password."""
