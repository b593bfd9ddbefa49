<!-- What Spark needs to read Iceberg. Only `scripts/setup long` installs it, as it does peers.xml. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tailrace</groupId>
  <artifactId>spark</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <id>iceberg-spark</id>
      <dependencies>
        <dependency><groupId>org.apache.iceberg</groupId><artifactId>iceberg-spark-runtime-4.1_2.13</artifactId><version>1.12.0</version></dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
