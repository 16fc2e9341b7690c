"""The package's public names, which are imported on first use."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import tsdensity as tsd


def test_importing_the_package_loads_no_numerical_library():
    script = "import sys, tsdensity; print('numpy' in sys.modules); tsdensity.Bandwidth; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]


def test_type_checkers_see_the_names_that_programs_see():
    declared = ast.literal_eval(ast.parse(Path(f"{tsd.__file__}i").read_text()).body[-1].value)
    assert sorted(declared) == sorted(tsd.__all__)
    assert set(declared) <= set(dir(tsd))


def test_every_name_is_a_module_or_pickles_as_itself():
    for name in tsd.__all__:
        value = getattr(tsd, name)
        assert pickle.loads(pickle.dumps(value)) is value if callable(value) else value.__name__ == f"tsdensity.{name}"


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Autodensity"):
        _ = tsd.Autodensity


def test_a_forecast_of_returns_loads_none_of_the_libraries_that_are_slow_to_import():
    script = (
        "import sys, tsdensity as tsd; tsd.forecast(tsd.returns(tsd.datasets.load('wti')), 3).to_frame(); "
        "print(*{'torch', 'scipy.stats', 'scipy.signal', 'matplotlib', 'statsmodels'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_the_error_for_a_wrong_option_names_only_what_users_know():
    fit = tsd.TransitionDensity().fit([0, 2, 1, 5, 3, 4, 1, 2.5])
    models = [each for name in tsd.__all__ if isinstance(each := getattr(tsd, name), type) and name.endswith("Density")]
    for call in [*models, tsd.AutoDensity().fit, fit.inference, fit.plot, fit.stationary, fit.simulate, fit.summary]:
        with pytest.raises(TypeError, match="unexpected keyword argument 'colour'") as caught:
            call(colour=1)
        *owner, _ = str(caught.value).partition("(")[0].split(".")
        assert set(owner) <= set(tsd.__all__)
