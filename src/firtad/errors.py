"""What firtad raises and warns with when the cause lies in the user's input."""


class FirtadError(ValueError):
    """A user's mistake. The message names the cause and the remedy."""


class FirtadWarning(UserWarning):
    """The result stands, but the user should know something about it."""
