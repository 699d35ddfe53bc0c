<!-- Every *-site.xml of scripts/hadoop-cluster. Cluster.java fills in the @NAMES@. -->
<configuration>
  <!-- Addresses -->
  <property name="fs.defaultFS" value="hdfs://localhost:@PORT@"/>
  <property name="dfs.namenode.http-address" value="localhost:0"/>
  <property name="dfs.datanode.hostname" value="localhost"/>
  <property name="dfs.datanode.address" value="localhost:0"/>
  <property name="dfs.datanode.http.address" value="localhost:0"/>
  <property name="dfs.datanode.ipc.address" value="localhost:0"/>
  <property name="yarn.resourcemanager.hostname" value="localhost"/>
  <property name="yarn.resourcemanager.address" value="localhost:@PORT@"/>
  <property name="yarn.resourcemanager.admin.address" value="localhost:@PORT@"/>
  <property name="yarn.resourcemanager.resource-tracker.address" value="localhost:@PORT@"/>
  <property name="yarn.resourcemanager.scheduler.address" value="localhost:@PORT@"/>
  <property name="yarn.resourcemanager.webapp.address" value="localhost:@PORT@"/>
  <property name="yarn.nodemanager.hostname" value="localhost"/>
  <property name="yarn.nodemanager.localizer.address" value="localhost:@PORT@"/>
  <property name="yarn.nodemanager.webapp.address" value="localhost:@PORT@"/>
  <property name="mapreduce.shuffle.port" value="@PORT@"/>
  <property name="mapreduce.jobhistory.address" value="localhost:@PORT@"/>
  <property name="mapreduce.jobhistory.admin.address" value="localhost:@PORT@"/>
  <property name="mapreduce.jobhistory.webapp.address" value="localhost:@PORT@"/>

  <!-- S3A reaches nothing until a test names its endpoint and keys -->
  <property name="fs.s3a.aws.credentials.provider" value="org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"/>

  <!-- Folders -->
  <property name="hadoop.tmp.dir" value="@STATE@/data"/>
  <property name="yarn.nodemanager.log-dirs" value="@STATE@/logs"/>
  <property name="yarn.nodemanager.disk-health-checker.enable" value="false"/>
  <property name="dfs.replication" value="1"/>
  <property name="mapreduce.client.submit.file.replication" value="1"/>

  <!-- One task a core, and a few more -->
  <property name="mapreduce.framework.name" value="yarn"/>
  <property name="yarn.nodemanager.aux-services" value="mapreduce_shuffle"/>
  <property name="yarn.nodemanager.resource.cpu-vcores" value="@SLOTS@"/>
  <property name="yarn.nodemanager.resource.memory-mb" value="262144"/>
  <property name="yarn.nodemanager.vmem-check-enabled" value="false"/>
  <property name="yarn.scheduler.capacity.resource-calculator" value="org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"/>
  <property name="yarn.scheduler.capacity.maximum-am-resource-percent" value="0.5"/>
  <property name="yarn.scheduler.capacity.root.queues" value="default"/>
  <property name="yarn.scheduler.capacity.root.default.capacity" value="100"/>

  <!-- Containers -->
  <property name="mapreduce.application.classpath" value="@STATE@/jars/*,@STATE@/etc"/>
  <property name="yarn.app.mapreduce.am.command-opts" value="-Xmx512m"/>
  <property name="yarn.app.mapreduce.am.admin-command-opts" value="@@STATE@/etc/java.options -javaagent:@STATE@/jars/cluster.jar"/>
  <property name="mapreduce.admin.map.child.java.opts" value="@@STATE@/etc/java.options"/>
  <property name="mapreduce.admin.reduce.child.java.opts" value="@@STATE@/etc/java.options"/>

  <!-- Short waits -->
  <property name="dfs.heartbeat.interval" value="1"/>
  <property name="dfs.client.block.write.locateFollowingBlock.initial.delay.ms" value="20"/>
  <property name="dfs.client.block.write.locateFollowingBlock.retries" value="12"/>
  <property name="yarn.resourcemanager.nodemanagers.heartbeat-interval-ms" value="100"/>
  <property name="yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms" value="100"/>
  <property name="mapreduce.client.completion.pollinterval" value="100"/>
  <property name="mapreduce.client.progressmonitor.pollinterval" value="200"/>
</configuration>
