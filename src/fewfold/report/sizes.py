"""The word beside each row of the table of sizes."""

from itertools import takewhile

from fewfold.assessment.size_curve import CurveJson


def size_verdicts(curve: CurveJson) -> dict[int, str]:
    """For each size, "too few", "unsure", "enough" or "too many", to suit the curve's sentence."""
    enough, delivered = curve["enough"], curve["delivered_size"]
    smaller = [p for p in curve["points"] if p["size"] < delivered and p["loss"]]
    worse = takewhile(lambda point: point["loss"] and point["loss"]["low"] > 0, smaller)
    verdicts = {point["size"]: "unsure" for point in curve["points"]}
    verdicts |= {point["size"]: "too few" for point in worse}
    if enough and enough["margin"] is not None:
        least = delivered if enough["size"] is None else enough["size"]
        verdicts |= {size: "enough" for size in verdicts if size >= least}
        larger = (p for p in curve["points"] if p["size"] > delivered)
        verdicts |= {p["size"]: "too many" for p in larger if p["loss"] and p["loss"]["low"] > 0}
    return verdicts
