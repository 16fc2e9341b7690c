import matplotlib
import pytest

import tsdensity as tsd
from tsdensity.plots.files import on_axes, render


def titled(title):
    return on_axes(lambda ax: ax.set_title(title), (3, 2))


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_same_picture_gives_the_same_file_and_leaves_the_settings(format, start):
    before, content = dict(matplotlib.rcParams), render(titled("a"), format)
    assert content.startswith(start)
    assert content == render(titled("a"), format)
    assert dict(matplotlib.rcParams) == before


def test_characters_that_the_font_lacks_get_one_warning_or_an_svg():
    assert "価格" in render(titled("価格"), "svg").decode()
    with pytest.warns(tsd.TsdensityWarning, match="svg") as caught:
        render(titled("価格"), "png")
    assert len(caught) == 1
