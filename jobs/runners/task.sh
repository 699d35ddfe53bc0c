# What Hadoop runs on a node. It is shell so that it can speak up when Python can't.
#
#   sh task.sh report COMMAND...   run a task, and if it fails, send its last words to the driver
#   sh task.sh python ARGUMENT...  the node's Python, with what came with the job
#   sh task.sh fs ARGUMENT...      `hadoop fs`, for nodes that don't have it on their PATH
#
# Hadoop Streaming turns the driver's canopy.* properties into the canopy_* variables.

fail() {
  echo "canopy: $*" >&2
  exit 1
}

report() {
  log=$(mktemp)
  { { "$@" 2>&1 >&3; echo $? > "$log.status"; } | tee "$log" >&2; } 3>&1
  status=$(cat "$log.status")
  if [ "$status" != 0 ]; then
    grep -av '^reporter:' "$log" | tail -n 40 |
      fs -put -d - "$canopy_errors/$mapreduce_task_attempt_id" >&2
  fi
  rm -f "$log" "$log.status"
  exit "${status:-1}"
}

python() {
  interpreter=${canopy_python_bin:-$(command -v "python$canopy_python" || echo python3)}
  probe='import os, sys; print("%d.%d %s" % (sys.version_info[:2] + os.uname()[4:]))'
  found=$(eval "command $interpreter" '-c "$probe"' < /dev/null) ||
    fail "the nodes can't run $interpreter: give --python-bin, a Python 3.11 or newer that they have"
  version=${found% *} processor=${found#* }

  case $version in 2.* | 3.? | 3.10)
    fail "$interpreter on the nodes is Python $version: give --python-bin, a Python 3.11 or newer"
  esac
  if [ -d canopy-dependencies ] && [ "$found" != "$canopy_python $canopy_processor" ]; then
    fail "$interpreter on the nodes is Python $version on $processor, but NumPy was packed for" \
      "$canopy_python on $canopy_processor: give --node-python $version --node-processor $processor"
  fi

  export PYTHONPATH="$PWD/canopy-code.zip:$PWD/canopy-dependencies${PYTHONPATH:+:$PYTHONPATH}"
  export PYTHONUTF8=1 OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1
  eval "exec $interpreter" '"$@"'
}

fs() {
  # Without YARN there is no container, and the task runs where the driver found `hadoop`.
  [ -f job.xml ] || exec hadoop fs "$@"
  exec "$JAVA_HOME/bin/java" -Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
    -XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED \
    org.apache.hadoop.fs.FsShell -conf job.xml "$@"
}

"$@"
