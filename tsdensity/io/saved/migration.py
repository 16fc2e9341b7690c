"""Trees of older formats, rewritten as trees of the present one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_ADDED_IN_2: dict[str, dict[str, Any]] = {
    "history": {"known": None, "known_names": [], "known_levels": []},
    "fit.kernel": {"exog_categories": []},
    "pairs": {"categories": []},
    "kernel.bandwidth": {"neighbours": None},
    "kernel.selection": {"plugin": None},
    "selector.cross_validation": {"weight": None},
    "selector.power_law": {"power": None},
    "calendar.days": {"zone": None},
    "calendar.trading_days": {"zone": None, "step": 1},
    "calendar.months": {"zone": None},
    "calendar.half_months": {"zone": None},
}

_MAX_ORDER_1, _ROWS_A_LAG_1 = 24, 6
"""Version 1 took the lesser of `max_order`, by default this, and one lag for this many rows."""


def migrate(tree: Any, version: int, arrays: Sequence[np.ndarray]) -> Any:
    return _from_1(tree, arrays) if version == 1 else _with_plain_markets(tree)


def _with_plain_markets(tree: Any) -> Any:
    """As `holidays=`, "OSE" meant Osaka. It is no longer taken, since it is also Oslo's name."""
    if isinstance(tree, list):
        return [_with_plain_markets(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    tree = {field: _with_plain_markets(part) for field, part in tree.items()}
    if isinstance(tree.get("holidays"), list):
        tree["holidays"] = ["JPX" if entry == "OSE" else entry for entry in tree["holidays"]]
    return tree


def _from_1(tree: Any, arrays: Sequence[np.ndarray]) -> Any:
    if isinstance(tree, list):
        return [_from_1(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    tree = {field: _from_1(part, arrays) for field, part in tree.items()} | _ADDED_IN_2.get(tree["type"], {})
    return _pool_from_1(tree, arrays) if tree["type"] == "fit.pool" else tree


def _pool_from_1(tree: dict[str, Any], arrays: Sequence[np.ndarray]) -> dict[str, Any]:
    """Version 1 kept no specification. The seasons and weights that it used may have been the user's, so they stay."""
    common = {
        "seasons": tree["seasons"],
        "bounds": [tree["bounds"]["lower"], tree["bounds"]["upper"]],
        "holidays": None,
    }
    members = [_member_from_1(member, tree, arrays) | common for member in tree["members"]]
    if tree["title"] == "AutoDensity":
        model = {"type": "model.auto", "mean": "auto"} | common
    elif tree["title"] == "Pool":
        model = {
            "type": "model.pool",
            "members": members,
            "weights": arrays[tree["shares"]["number"]].tolist(),
        } | common
    else:
        (model,) = members
    sample_size = tree["members"][0]["frame"]["fitted_until"]
    parts = {"model": model, "history": tree["history"], "sample_size": sample_size, "method": 1, "estimates": None}
    return {"type": "fit.estimated"} | parts


def _member_from_1(member: dict[str, Any], pool: dict[str, Any], arrays: Sequence[np.ndarray]) -> dict[str, Any]:
    filter, frame = pool["filters"][member["filter"]], member["frame"]
    # Fewer lags than the sample had room for show a `max_order` of the user's.
    lags = [
        len(arrays[term["weights"]["number"]]) for term in filter["location"]["terms"] if term["signal"]["period"] == 1
    ]
    values = arrays[pool["history"]["values"]["number"]][: frame["fitted_until"]]
    rows = np.count_nonzero(~np.isnan(np.diff(values)) & ~((values[1:] == 0) & pool["has_atom"]))
    order = max(lags, default=_MAX_ORDER_1)
    fields = {
        "log": bool(filter["gauge"]["knee"]),
        "max_order": order if order < rows // _ROWS_A_LAG_1 else _MAX_ORDER_1,
    }
    return (
        {"type": f"model.{frame['kind']}"}
        | fields
        | ({"mean": "auto", "volatility": None} if frame["kind"] == "filtered" else {})
    )
