"""The part of a config that chooses and divides the data."""

import dataclasses
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, with_config

closed: Any = with_config(ConfigDict(extra="forbid"))
"""Marks a record of a config, in which an unknown field is an error."""

Seed = Annotated[int, Field(ge=0, le=2**31 - 1)]
Count = Annotated[int, Field(ge=0, le=10**7)]
Share = Annotated[float, Field(ge=0, le=1)]
Split = Literal["by_source", "by_name", "by_signature"]


@closed
@dataclasses.dataclass(frozen=True)
class SimulationSettings:
    """The simulated survey, which is used without --data, and for rehearsal in fine-tuning.

    Attributes:
        labelled, unlabelled, validation, test: the number of candidates in each part.
        incomplete_share: of folds with few or no subbands or subints, for networks that can score those.
        preload: draw everything at the start, on all cores, rather than when first needed.
    """

    seed: Seed = 0
    labelled: Count = 0
    unlabelled: Count = 0
    validation: Count = 0
    test: Count = 0
    pulsar_fraction: Share = 0.5
    incomplete_share: Share = 0.0
    preload: bool = False


@dataclasses.dataclass(frozen=True)
class DataSettings:
    recipe: str
    seed: int
    validation_share: float
    split: Split
    simulation: SimulationSettings
