# canopy run points.csv -o out -c conf/local.yaml
runners:
  local:
    num_cores: 2
    local_tmp_dir: ~/.cache/canopy-mr/tmp  # parsed input is kept here between jobs
