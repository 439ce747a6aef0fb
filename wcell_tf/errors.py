"""The one error that commands show as a plain line, without a traceback."""


class UserError(ValueError):
    """Something the user can put right. The message is one line that names the cause and, where it can, the fix."""
