"""Errors that a user can act on."""


class FactstreamError(Exception):
    """Its message names the cause and the fix, so commands print it without a traceback."""


class DependencyDown(FactstreamError):
    """An outside service cannot work now. The message is blameless, so check it again later."""

    def __init__(self, dependency: str, cause: str) -> None:
        super().__init__(cause)
        self.dependency = dependency
