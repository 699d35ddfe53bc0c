# canopy run s3://bucket/points -o s3://bucket/out -r emr -c conf/emr.yaml
# Credentials and the region come from where the `aws` command finds them.
runners:
  emr:
    instance_type: m6i.xlarge
    num_core_instances: 4
    max_mins_idle: 30
    # cloud_tmp_dir: s3://bucket/tmp
    # subnet: subnet-0123456789abcdef0
    tags:
      application: canopy
