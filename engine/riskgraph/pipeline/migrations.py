"""Models that earlier releases saved, brought up to today's format without changing a score."""

from typing import Any

FORMAT = 3


def migrated(state: dict[str, Any], stored: int) -> dict[str, Any]:
    """The state of a model that was saved in the format `stored`, in today's format."""
    for step in (from_format_1, from_format_2)[stored - 1 :]:
        state = step(state)
    return state


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Add what format 2 holds besides, with the values under which the model scores as it did."""
    default = state["settings"]["default"] if state["target"] == "default" else None
    # Application models, too, pooled the pds of a borrower's open loans.
    state["pools"] = default is not None and default["level"] == "borrower"
    if contagion := state["design"]["contagion"]:
        # They read no attributes of neighbours, and took a hub for an ordinary firm.
        contagion |= {"neighbours": {"names": [], "scales": {}}, "safe_hubs": False}
    # They referred no application.
    state["familiar"] = None
    # Their features aged, and their records lapsed, with the calendar.
    state["settings"]["model"]["calendar"] = True
    return state


def from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Its cascade took no account of when a loan matures, and its reasons stay as they were."""
    if contagion := state["design"]["contagion"]:
        contagion |= {"horizon": 0, "balanced": False}
    return state
