"""All that is particular to mrjob, Hadoop and EMR. Only this package imports mrjob."""

from jobs.runners.compatibility import import_mrjob

import_mrjob()
