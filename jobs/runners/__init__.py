"""All that is particular to mrjob, Hadoop and EMR."""
