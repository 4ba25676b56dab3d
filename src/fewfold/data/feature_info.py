"""What is known of the features besides their values: their files, labels, bundles and costs."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self, TypedDict

from fewfold.arrays import Ints
from fewfold.storage import storable


@storable("source-file")
@dataclass(frozen=True)
class SourceFile:
    """One of the files that a study's features came from.

    name: a short name, never a path.
    samples: how many it has, matched or not.
    typical: some columns that no other file has. They tell which file a new one stands for.
    log, normalised: how its features were scaled.
    """

    name: str
    samples: int
    typical: tuple[str, ...] = ()
    log: bool = False
    normalised: bool = False


class FileJson(TypedDict):
    """A file that features came from. `samples` counts those that did not match, too."""

    name: str
    samples: int
    features: int
    log: bool
    normalised: bool


class FeatureInfoJson(TypedDict):
    """One feature's facts, with None for those that are not known."""

    file: str | None
    label: str | None
    bundle: str | None
    cost: float | None


@storable("feature-info")
@dataclass(frozen=True)
class FeatureInfo:
    """The facts of a schema's features.

    `file`, `label`, `bundle` and `cost` each have an entry for every feature, which may be None,
    or are empty if no feature has one. A word or a level has the facts of its column.

    files: empty if all features came from one table.
    cost: that of the feature or, paid once and the same for all its members, of its bundle.
    """

    files: tuple[SourceFile, ...] = ()
    file: tuple[str | None, ...] = ()
    label: tuple[str | None, ...] = ()
    bundle: tuple[str | None, ...] = ()
    cost: tuple[float | None, ...] = ()

    def take(self, features: Ints) -> Self:
        if not (self.file or self.label or self.bundle or self.cost):
            return self
        chosen = features.tolist()
        return replace(
            self,
            file=self.file and tuple(self.file[j] for j in chosen),
            label=self.label and tuple(self.label[j] for j in chosen),
            bundle=self.bundle and tuple(self.bundle[j] for j in chosen),
            cost=self.cost and tuple(self.cost[j] for j in chosen),
        )

    def of(self, feature: int) -> FeatureInfoJson:
        return {
            "file": self.file[feature] if self.file else None,
            "label": self.label[feature] if self.label else None,
            "bundle": self.bundle[feature] if self.bundle else None,
            "cost": self.cost[feature] if self.cost else None,
        }


def file_summary(info: FeatureInfo) -> list[FileJson] | None:
    counts = Counter(info.file)
    return [
        {
            "name": file.name,
            "samples": file.samples,
            "features": counts[file.name],
            "log": file.log,
            "normalised": file.normalised,
        }
        for file in info.files
    ] or None
