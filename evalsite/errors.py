"""The one error that users see as it is."""


class InputError(Exception):
    """Something that the user can put right. The message names the cause and the fix."""
