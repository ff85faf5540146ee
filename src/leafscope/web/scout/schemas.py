"""What the Scout tab's API takes."""

from pydantic import Field

from leafscope.core.settings import Settings
from leafscope.scout.settings import WalkSettings


class ThresholdRow(Settings):
    disease: str = Field(max_length=200)
    treat: float = Field(gt=0, le=100, description="Per cent of the leaves.")
    watch: float | None = Field(default=None, gt=0, le=100)
    advice: str = Field(default="", max_length=2000)


class WalkRequest(WalkSettings):
    """With no `path`, and no `upload` beyond the files named here, the walk is on the camera."""

    path: str | None = Field(default=None, description="A video, or a folder of photos and videos.")
    upload: str | None = Field(default=None, description="An upload's id.")
    uploaded_plots: str | None = Field(default=None, description="A file's name in the upload.")
    uploaded_track: str | None = None
    uploaded_thresholds: str | None = None
    table: list[ThresholdRow] = Field(default=[], description="Thresholds, in place of a file.")
