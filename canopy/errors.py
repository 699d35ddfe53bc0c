"""Errors whose message is meant for the user, as it stands."""


class CanopyError(ValueError):
    """Bad data or a failed job."""

    exit_status = 1


class UsageError(CanopyError):
    """Options that make no sense, whatever the data."""

    exit_status = 2
