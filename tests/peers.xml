<!-- The Java programs that the tests run beside tailrace. scripts/setup copies each profile's jars
     into a folder of that name. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tailrace</groupId>
  <artifactId>peers</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>kafka-4</id>
      <dependencies>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>4.1.1</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <!-- The last release with MirrorMaker 1. Also MirrorMaker 2 and Connect. -->
      <id>kafka-3</id>
      <dependencies>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>3.9.1</version></dependency>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>connect-mirror</artifactId><version>3.9.1</version></dependency>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>connect-runtime</artifactId><version>3.9.1</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <!-- A plug-in for the Connect of kafka-3, against which it is built. -->
      <id>debezium</id>
      <dependencies>
        <dependency><groupId>io.debezium</groupId><artifactId>debezium-connector-mysql</artifactId><version>3.2.0.Final</version></dependency>
        <dependency><groupId>io.debezium</groupId><artifactId>debezium-connector-mariadb</artifactId><version>3.2.0.Final</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <!-- Another plug-in for it. Confluent's converter, of which this began as a copy, is not on Maven Central. -->
      <id>avro-converter</id>
      <dependencies>
        <dependency>
          <groupId>io.apicurio</groupId><artifactId>apicurio-registry-utils-converter</artifactId><version>2.6.13.Final</version>
          <exclusions>
            <exclusion><groupId>org.apache.kafka</groupId><artifactId>*</artifactId></exclusion>
            <exclusion><groupId>io.apicurio</groupId><artifactId>apicurio-registry-serdes-jsonschema-serde</artifactId></exclusion>
            <exclusion><groupId>io.apicurio</groupId><artifactId>apicurio-registry-serdes-protobuf-serde</artifactId></exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>maxwell</id>
      <dependencies>
        <dependency><groupId>com.zendesk</groupId><artifactId>maxwell</artifactId><version>1.22.6</version></dependency>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-clients</artifactId><version>3.9.1</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <!-- The reference REST catalog, whose servlet is among Iceberg's tests. -->
      <id>iceberg-catalog</id>
      <dependencies>
        <dependency><groupId>org.apache.iceberg</groupId><artifactId>iceberg-core</artifactId><version>1.12.0</version></dependency>
        <dependency><groupId>org.apache.iceberg</groupId><artifactId>iceberg-core</artifactId><version>1.12.0</version><classifier>tests</classifier></dependency>
        <dependency><groupId>org.eclipse.jetty.ee10</groupId><artifactId>jetty-ee10-servlet</artifactId><version>12.1.12</version></dependency>
        <dependency><groupId>org.xerial</groupId><artifactId>sqlite-jdbc</artifactId><version>3.53.2.1</version></dependency>
        <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-api</artifactId><version>3.4.1</version></dependency>
        <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-runtime</artifactId><version>3.4.1</version></dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
