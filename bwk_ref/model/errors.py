"""The three ways in which a call can fail."""


class InputError(ValueError):
    """An instance, a parameter or a file is not valid. The message names the cause and the place."""


class PolicyError(ValueError):
    """A policy or a learner raised, or gave something that is neither an arm nor a distribution."""


class SolverError(RuntimeError):
    """A solver failed, or its answer did not pass the duality check."""
