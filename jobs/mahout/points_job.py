"""Assign points, and write them as Mahout does. Only the driver runs this job."""

from collections.abc import Iterator

import numpy as np

from canopy.classifier import Assignments, Classifier
from canopy.formats.blocks import Block
from canopy.formats.mahout_points import ClusteredPointsWriter
from canopy.points import Points
from jobs.classification_job import ClusterClassificationJob
from jobs.mahout.parts import BinaryPartsJob


class ScoringClassifier(Classifier):
    """Mahout's sequential method gives a point its score as its weight."""

    def _assign(self, points: Points) -> Assignments:
        found = super()._assign(points)
        for part, scores in self._scores(points):
            found.weights[part] = scores.max(axis=1)
        return found


class MahoutPointsJob(BinaryPartsJob, ClusterClassificationJob):
    """Map-only. Writes each point but the outliers under its nearest cluster's id."""

    def mapper_init(self) -> None:
        super().mapper_init()
        options, centers = self.settings.options, self.task.model().clusters.centers
        kind = ScoringClassifier if options.method == "sequential" else Classifier
        self.classifier = kind(self.measure, centers, outlier_threshold=options.outlier_threshold)
        self.writer = ClusteredPointsWriter(self.open_part(), self.vector_size)

    def mapper(self, _: int, block: Block) -> Iterator[tuple[None, bytes]]:
        for found in self.classifier.assign_rows(block.points, block.usable):
            np.add.at(self.sizes, found.clusters, 1)
            self.writer.write(block, found._replace(clusters=self.cluster_ids[found.clusters]))
        return iter(())


if __name__ == "__main__":
    MahoutPointsJob.run()
