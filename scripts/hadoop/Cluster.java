import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/** Hadoop's five daemons in one JVM. Usage: Cluster SITE_TEMPLATE STATE_FOLDER */
public class Cluster {
  // Below the range that the system hands out, so that a port found free stays free.
  private static int nextPort = 10_000 + 20 * new Random().nextInt(1_000);

  public static void main(String[] arguments) {
    Runtime.getRuntime().addShutdownHook(new Thread(Cluster::halt));
    try {
      Path state = Path.of(arguments[1]);
      configure(Path.of(arguments[0]), state);
      startDaemons();
      Files.createFile(state.resolve("ready"));
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static void configure(Path template, Path state) throws IOException {
    int slots = Runtime.getRuntime().availableProcessors() + 2; // two for application masters
    String site =
        Pattern.compile("@PORT@")
            .matcher(Files.readString(template))
            .replaceAll(match -> freePort())
            .replace("@STATE@", state.toString())
            .replace("@SLOTS@", Integer.toString(slots));
    for (String part : List.of("core", "hdfs", "mapred", "yarn")) {
      Files.writeString(state.resolve("etc/" + part + "-site.xml"), site);
    }
    Files.writeString(state.resolve("etc/capacity-scheduler.xml"), site);
  }

  private static String freePort() {
    while (true) {
      try (ServerSocket socket = new ServerSocket(nextPort++, 1, InetAddress.getLoopbackAddress())) {
        return Integer.toString(socket.getLocalPort());
      } catch (IOException taken) {
        continue;
      }
    }
  }

  private static void startDaemons() throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    NameNode.format(new HdfsConfiguration());
    NameNode.createNameNode(new String[0], new HdfsConfiguration());
    DataNode dataNode = DataNode.createDataNode(new String[0], new HdfsConfiguration());
    ResourceManager manager = new ResourceManager();
    for (Service service : List.of(manager, new NodeManager(), new JobHistoryServer())) {
      service.init(new YarnConfiguration(new JobConf()));
      service.start();
    }
    while (!dataNode.isDatanodeFullyStarted() || manager.getRMContext().getRMNodes().isEmpty()) {
      Thread.sleep(50);
    }
  }

  /** The data goes with the cluster, so only the containers need tidying up. */
  private static void halt() {
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().halt(0);
  }
}
