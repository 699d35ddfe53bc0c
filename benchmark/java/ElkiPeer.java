import de.lmu.ifi.dbs.elki.algorithm.clustering.CanopyPreClustering;
import de.lmu.ifi.dbs.elki.data.NumberVector;
import de.lmu.ifi.dbs.elki.database.StaticArrayDatabase;
import de.lmu.ifi.dbs.elki.datasource.ArrayAdapterDatabaseConnection;
import de.lmu.ifi.dbs.elki.distance.distancefunction.minkowski.EuclideanDistanceFunction;
import java.nio.file.*;
import java.util.*;

/** ElkiPeer T1 T2 FILE... prints the seconds that the canopies took, then their founders. */
public class ElkiPeer {
  public static void main(String[] args) throws Exception {
    var rows = new ArrayList<double[]>();
    for (int i = 2; i < args.length; i++) {
      try (var lines = Files.lines(Path.of(args[i]))) {
        lines.forEach(line ->
            rows.add(Arrays.stream(line.split(" ")).mapToDouble(Double::parseDouble).toArray()));
      }
    }
    var connection = new ArrayAdapterDatabaseConnection(rows.toArray(double[][]::new));
    var database = new StaticArrayDatabase(connection, null);
    database.initialize();
    var algorithm = new CanopyPreClustering<NumberVector>(
        EuclideanDistanceFunction.STATIC, Double.parseDouble(args[0]), Double.parseDouble(args[1]));

    long start = System.nanoTime();
    var canopies = algorithm.run(database);
    System.out.println((System.nanoTime() - start) / 1e9);
    canopies.getAllClusters().forEach(canopy -> System.out.println(canopy.getModel().getPrototype()));
  }
}
