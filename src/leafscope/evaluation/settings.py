"""What `evaluate` can be asked, from the command line, a TOML file or Python."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.core.settings import OR_FOLDERS, Settings
from leafscope.inference.model_file import OR_BUNDLED


class EvaluateSettings(Settings):
    model: Annotated[str | None, OR_BUNDLED] = Field(
        default=None, description="A bundled model's name, or a path."
    )
    predictions: Path | None = Field(
        default=None, description="Score another detector's boxes instead, from a COCO result file."
    )
    split: str | None = Field(
        default=None, description="test, val, val,test, train or all. Default: test, or else val."
    )
    by: Annotated[str | None, OR_FOLDERS] = Field(
        default=None,
        description="Also score each condition: a CSV that gives each photo's, or `folders`.",
    )
    confidence: float | None = Field(
        default=None,
        ge=0.001,
        le=1,
        description="The lowest score that is counted. Default: the model's calibrated one.",
    )
    thorough: bool = Field(
        default=False,
        description="Look at several turns and sizes of each photo. It finds more, and is slower.",
    )
    out: Path | None = Field(
        default=None, description="The folder for report.html. Default: a new one in runs/."
    )
    tile: int | None = Field(
        default=None, description="Cut photos into tiles of this side. Default: as the model says."
    )
    overlap: float | None = Field(
        default=None, description="The share of a tile that its neighbour also sees."
    )
    device: str = Field(default="cpu", description="cpu, cuda or tensorrt.")
    engine: str | None = Field(
        default=None, description="openvino or onnxruntime. Default: the faster here."
    )

    @model_validator(mode="after")
    def _one_source(self) -> "EvaluateSettings":
        if (self.model is None) == (self.predictions is None):
            raise LeafscopeError(Message("evaluation.model-or-predictions"))
        return self
