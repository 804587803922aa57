"""Why the database did not do something, and whether it is worth another try."""


class StorageError(Exception):
    """The database cannot be used, for a reason that an operator can act on."""


class UnavailableError(StorageError):
    """The database is down, full or locked. Nothing was written."""


class LockedError(UnavailableError):
    """Another process holds what this work needs. Other work can go on meanwhile."""


class DisconnectedError(UnavailableError):
    """A connection was lost before any commit, so a fresh one may do the same work."""


class UncertainError(UnavailableError):
    """A commit failed, and may or may not have taken effect. It must not be repeated blindly."""


class SchemaChangedError(UnavailableError):
    """Another version of trackstop has migrated the database, so this one must not use it."""


class FullError(UnavailableError):
    """SQLite's disk has no room. A write that makes room may still get through, on the reserve.

    No other may be repeated blindly, since it can also be the commit that has failed.
    """
