<!-- What the benchmarks need besides the Java programs of tests/peers.xml. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tailrace</groupId>
  <artifactId>bench-peers</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <!-- Runs the connectors of the profile `debezium` without Kafka. -->
      <id>debezium-engine</id>
      <dependencies>
        <dependency><groupId>io.debezium</groupId><artifactId>debezium-embedded</artifactId><version>3.2.0.Final</version></dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
