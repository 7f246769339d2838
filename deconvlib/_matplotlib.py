"""The way in to matplotlib, which only figures need. All that draws imports it from here first."""

try:
    import matplotlib.colors
    import matplotlib.style
    import matplotlib.ticker
    from matplotlib.axes import Axes
    from matplotlib.typing import ColorType
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "Figures need matplotlib. Install deconvlib with its plot extra, deconvlib[plot]: in the "
        "project's folder, run pip install '.[plot]'.",
        name=error.name,
    ) from error

__all__ = ["Axes", "ColorType", "as_text", "axes", "matplotlib"]


def axes(ax: Axes | None) -> Axes:
    """The given axes, or else the current ones."""
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.gca()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.")
    return ax


def as_text(label: object) -> str:
    """A user's label as it was typed: dollars start no formula, and an underscore hides nothing."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
