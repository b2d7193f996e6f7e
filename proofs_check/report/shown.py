"""What every result with a report can do."""

import os

from proofs_check.report import page, terminal
from proofs_check.report.model import Report


class Reported:
    def report(self) -> Report:
        raise NotImplementedError

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the page, the figures as PDF, and the tables as LaTeX and CSV."""
        from proofs_check.report import export

        export.write(self.report(), folder=folder)

    def __repr__(self) -> str:
        return terminal.render(self.report().blocks)

    def _repr_html_(self) -> str:
        return page.fragment(self.report().blocks)
