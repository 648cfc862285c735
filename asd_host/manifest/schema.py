"""What a manifest may say. The descriptions reach editors through the JSON Schema."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from asd_host.contract import Scope

MIN_CLIP_SECONDS, MAX_CLIP_SECONDS = 0.5, 120
MIN_MODEL_RATE, MAX_MODEL_RATE = 4000, 384_000

_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, data: Any) -> Any:
        """A key whose value is commented out, such as a bare ``options:``, is as good as absent."""
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class Data(Section):
    root: str | None = Field(None, description="The recordings, relative to the manifest.")
    layout: Annotated[Literal["dcase", "mimii", "folders", "table"], _AnyCase] = Field(
        "dcase", description="How the recordings are arranged."
    )
    extra: Annotated[tuple[str, ...], _OneOrMany] = Field(
        (), description="Further roots in the same layout, such as additional training data."
    )
    types: Annotated[tuple[str, ...], _OneOrMany] = Field(
        (), description="Use only these machine types."
    )
    ground_truth: str | None = Field(
        None, description="A list, or a folder of lists, that labels unlabelled test recordings."
    )


class Audio(Section):
    rate: Annotated[int, Field(ge=MIN_MODEL_RATE, le=MAX_MODEL_RATE)] | Literal["auto"] = Field(
        "auto", description="Sample rate in Hz. auto: 16000, or the training files' rate if lower."
    )
    channel: int = Field(1, ge=1, description="The channel to use, counting from 1.")
    clip_seconds: (
        Annotated[float, Field(ge=MIN_CLIP_SECONDS, le=MAX_CLIP_SECONDS)] | Literal["auto"]
    ) = Field("auto", description="Clip length. auto: that of short recordings, else 5 s windows.")


class Use(Section):
    use: Annotated[str, _AnyCase] = Field(description="PLUGIN, or PLUGIN.NAME.")
    options: dict[str, Any] = Field({}, description="See `asd-host plugins PLUGIN`.")


class DetectorUse(Use):
    features: str | None = Field(None, description="The entry under `features` that it reads.")
    repeats: int = Field(1, ge=1, le=100, description="Fits with other seeds; scores are averaged.")
    scope: Annotated[Scope | None, _AnyCase] = Field(
        None, description="One model per machine, per type or for all. Default: the detector's."
    )


class FuserUse(Use):
    use: Annotated[str, _AnyCase] = Field("mean", description="PLUGIN, or PLUGIN.NAME.")
    scope: Annotated[Scope | None, _AnyCase] = Field(
        None, description="One fit per machine, per type or for all. Default: the fuser's."
    )
    tune_on: Annotated[Literal["test", "validation"] | None, _AnyCase] = Field(
        None, description="The labelled split, for a fuser that needs labels."
    )


class AlarmSettings(Section):
    false_alarm_rate: float = Field(
        0.01, gt=0, le=0.5, description="The fraction of normal clips that may alarm."
    )
    false_incidents_per_year: float = Field(
        1, ge=0.001, le=10_000, description="The budget of false incidents for each machine."
    )


class Manifest(Section):
    """One run of asd-host."""

    seed: int = Field(0, ge=0, description="The source of all randomness.")
    data: Data = Data()
    audio: Audio = Audio()
    features: dict[str, Use] = Field({}, description="Extractors, under names of your choice.")
    detectors: dict[str, DetectorUse] = Field(
        min_length=1, description="The members, under names of your choice."
    )
    fusion: FuserUse = FuserUse()
    alarm: AlarmSettings = AlarmSettings()
    holdout: bool = Field(
        True, description="false trains on every clip; normal scores are then in-sample."
    )
