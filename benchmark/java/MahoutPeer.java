import com.sun.management.OperatingSystemMXBean;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.mahout.clustering.canopy.*;
import org.apache.mahout.clustering.classify.*;
import org.apache.mahout.clustering.iterator.CanopyClusteringPolicy;
import org.apache.mahout.clustering.kmeans.KMeansDriver;
import org.apache.mahout.common.ClassUtils;
import org.apache.mahout.common.distance.DistanceMeasure;
import org.apache.mahout.math.*;
import org.apache.mahout.math.Vector;

/**
 * MahoutPeer [-D...] TEXT OUT MEASURE T1 T2 SPARSE_SIZE PHASE...
 *
 * <p>Runs Mahout through its public API, and prints "PHASE WALL CPU" after each phase.
 */
public class MahoutPeer {
  final Configuration conf;
  final Path text, out, vectors, clusters;
  final DistanceMeasure measure;
  final double t1, t2;
  final int sparseSize;

  MahoutPeer(Configuration conf, String[] args) {
    this.conf = conf;
    text = new Path(args[0]);
    out = new Path(args[1]);
    vectors = new Path(out, "vectors");
    clusters = new Path(out, "clusters-0-final");
    measure = ClassUtils.instantiateAs(args[2], DistanceMeasure.class);
    t1 = Double.parseDouble(args[3]);
    t2 = Double.parseDouble(args[4]);
    sparseSize = Integer.parseInt(args[5]);
  }

  public static void main(String[] arguments) throws Exception {
    var options = new GenericOptionsParser(arguments);
    String[] args = options.getRemainingArgs();
    var peer = new MahoutPeer(options.getConfiguration(), args);
    for (int i = 6; i < args.length; i++) {
      peer.run(args[i]);
    }
  }

  void run(String phase) throws Exception {
    // Reading is no part of a phase in memory.
    List<List<Vector>> files = phase.startsWith("in-") ? eachFile(this::load) : null;
    var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    long wall = System.nanoTime(), cpu = system.getProcessCpuTime();
    switch (phase) {
      case "convert" -> convert();
      case "build", "sequential" -> CanopyDriver.buildClusters(
          conf, vectors, out, measure, t1, t2, 0, phase.equals("sequential"));
      case "classify", "above-threshold" -> classify(phase.equals("classify"));
      case "kmeans" -> KMeansDriver.run(
          conf, vectors, clusters, new Path(out, "kmeans"), 0, conf.getInt("rounds", 1), true, 0, false);
      case "in-sequence" -> write(phase, centers(files.stream().flatMap(List::stream).toList()));
      // What the job gives with a mapper a file, if its reducer gets the centroids in that order.
      case "in-order" -> write(
          phase, centers(files.stream().flatMap(points -> centers(points).stream()).toList()));
      default -> throw new IllegalArgumentException(phase);
    }
    double seconds = (System.nanoTime() - wall) / 1e9;
    System.out.println(phase + " " + seconds + " " + (system.getProcessCpuTime() - cpu) / 1e9);
  }

  /** Text to vectors with a thread a file. Then one split a core, which is the least work. */
  void convert() throws IOException {
    eachFile(file -> {
      try (var writer = writer(new Path(vectors, file.getName())); var lines = open(file)) {
        var key = new Text();
        var value = new VectorWritable();
        for (String line; (line = lines.readLine()) != null; ) {
          key.set(sparseSize > 0 ? line.substring(0, line.indexOf(' ')) : "");
          value.set(parse(line));
          writer.append(key, value);
        }
      }
      return file;
    });
    int cores = Runtime.getRuntime().availableProcessors();
    long split = vectors.getFileSystem(conf).getContentSummary(vectors).getLength() / cores + 1;
    conf.setLong("mapreduce.input.fileinputformat.split.minsize", split);
    conf.setLong("mapreduce.input.fileinputformat.split.maxsize", split);
  }

  void classify(boolean nearestOnly) throws Exception {
    ClusterClassifier.writePolicy(new CanopyClusteringPolicy(), clusters);
    double threshold = nearestOnly ? 0 : conf.getDouble("threshold", 0);
    ClusterClassificationDriver.run(
        conf, vectors, out, new Path(out, "clusteredPoints"), threshold, nearestOnly, false);
  }

  void write(String name, List<Vector> centers) throws IOException {
    try (var writer = writer(new Path(out, name))) {
      for (Vector center : centers) {
        writer.append(new Text(), new VectorWritable(center));
      }
    }
  }

  List<Vector> centers(List<Vector> points) {
    var clusterer = new CanopyClusterer(measure, t1, t2);
    var canopies = new ArrayList<Canopy>();
    points.forEach(point -> clusterer.addPointToCanopies(point, canopies));
    CanopyClusterer.updateCentroids(canopies);
    return CanopyClusterer.getCenters(canopies);
  }

  Vector parse(String line) {
    String[] cells = line.split(" ");
    if (sparseSize == 0) {
      double[] values = new double[cells.length];
      java.util.Arrays.setAll(values, i -> Double.parseDouble(cells[i]));
      return new DenseVector(values, true);
    }
    Vector vector = new RandomAccessSparseVector(sparseSize, cells.length);
    for (int i = 1; i < cells.length; i++) {
      String[] entry = cells[i].split(":");
      vector.setQuick(Integer.parseInt(entry[0]), Double.parseDouble(entry[1]));
    }
    return vector;
  }

  List<Vector> load(Path file) throws IOException {
    try (var lines = open(file)) {
      return lines.lines().map(this::parse).toList();
    }
  }

  BufferedReader open(Path file) throws IOException {
    return new BufferedReader(new InputStreamReader(file.getFileSystem(conf).open(file)), 1 << 16);
  }

  SequenceFile.Writer writer(Path file) throws IOException {
    return SequenceFile.createWriter(conf, SequenceFile.Writer.file(file),
        SequenceFile.Writer.keyClass(Text.class), SequenceFile.Writer.valueClass(VectorWritable.class),
        SequenceFile.Writer.compression(SequenceFile.CompressionType.NONE));
  }

  interface FileTask<T> {
    T apply(Path file) throws IOException;
  }

  <T> List<T> eachFile(FileTask<T> task) throws IOException {
    Path[] files = FileUtil.stat2Paths(text.getFileSystem(conf).listStatus(text));
    return List.of(files).stream().sorted().toList().parallelStream().map(file -> {
      try {
        return task.apply(file);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }).toList();
  }
}
