"""The plots of a kernel estimate, as its methods."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Pictured:
    """The part of `ConditionalDensity` that draws. `tsdensity.plots` has the work and the options."""

    def _plot(self, name: str, *arguments: Any, **options: Any) -> "Axes":
        from tsdensity import plots

        return getattr(plots, name)(self, *arguments, **options)

    def plot(self, ax: "Axes | None" = None, z: ArrayLike | None = None, variable: Hashable = None) -> "Axes":
        """Stacked densities of the next value at the values `z` of one state variable, by default the first."""
        return self._plot("plot_transitions", ax, z, variable)

    def plot_regions(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Highest-density regions by state. The options are `z`, `variable` and `coverage`."""
        return self._plot("plot_transition_regions", ax, **options)

    def plot_band(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """The density at one state, by default the median one, in its confidence band. Options are `inference`'s."""
        return self._plot("plot_band", ax, z, **options)

    def plot_mean(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """The conditional mean in its confidence band. The options are `variable`, `coverage` and `band`."""
        return self._plot("plot_mean", ax, z, **options)

    def plot_variance(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """The conditional variance in its confidence band, with the options of `plot_mean`."""
        return self._plot("plot_conditional_variance", ax, z, **options)

    def plot_criterion(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """The cross-validation surface around the bandwidths. The options are `variable`, `selector` and `points`."""
        return self._plot("plot_criterion", ax, **options)
