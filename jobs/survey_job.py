"""Look at the input before clustering it. Only the driver runs this job."""

from canopy.formats.blocks import Block
from canopy.scaling import ColumnStatistics
from jobs.runners.job import PointsJob


class SurveyJob(PointsJob):
    """Map-only, with no output. Beside rows and a sample, it tallies what --scale needs."""

    def mapper_init(self) -> None:
        self.columns = None
        if self.settings.options.scale and self.settings.layout.dimensions:
            self.columns = ColumnStatistics(self.settings.layout.dimensions)

    def mapper(self, _: int, block: Block) -> None:
        if self.columns:
            self.columns.add(block.points)

    def mapper_final(self) -> None:
        self.tally.findings = self.columns and self.columns.summary()


if __name__ == "__main__":
    SurveyJob.run()
