"""A coded warning about the data or the study."""

from dataclasses import dataclass
from typing import Literal

from fewfold.storage import storable

Severity = Literal["serious", "warning", "note"]


@storable("notice")
@dataclass(frozen=True)
class Notice:
    """Programs match on `code`, which never changes. A serious one can void the estimate."""

    code: str
    message: str
    features: tuple[str, ...] = ()
    severity: Severity = "warning"
