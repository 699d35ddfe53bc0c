# canopy run hdfs:///points -o hdfs:///out -r hadoop -c conf/hadoop.yaml
runners:
  hadoop:
    hadoop_tmp_dir: tmp/canopy  # on HDFS, in your home folder
    # python_bin: /opt/python3.12/bin/python3.12
    jobconf:
      mapreduce.job.queuename: default
      mapreduce.map.memory.mb: 2048
      mapreduce.reduce.memory.mb: 3072
