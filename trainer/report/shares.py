"""Shares from 0 to 1, as records hold them and tables show them. A share of nothing is None."""


def ratio(part: float, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def percent(share: float | None, unit: str = "") -> str:
    return "-" if share is None else f"{100 * share:.1f}{unit}"
