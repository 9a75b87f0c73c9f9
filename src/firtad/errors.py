"""What firtad raises and warns with when the cause lies in the user's input."""


class FirtadError(ValueError):
    """A user's mistake. The message names the cause and the remedy."""


class FirtadWarning(UserWarning):
    """The result stands, but the user should know something about it."""


class EmptyTable(FirtadError):
    """A file or a sheet that holds no cell."""


class UnmatchedColumn(FirtadError):
    """A wanted column that a table or a row lacks, or that several of its names could mean."""

    def __init__(self, column: str, problem: str) -> None:
        super().__init__(f"The table {problem}")
        self.column, self.problem = column, problem

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.column, self.problem)
