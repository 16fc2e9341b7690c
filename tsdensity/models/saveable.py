"""The `save` method of every kind of fit."""

import os


class Saveable:
    """A fit that `tsdensity.load` can bring back."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parameters and the data to a file, whole or not at all. An existing file is replaced."""
        from tsdensity.io.saved import save

        save(self, path)
