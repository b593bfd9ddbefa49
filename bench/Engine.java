import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.JsonByteArray;
import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.FileReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.logging.LogManager;

/**
 * Runs Debezium's engine with no Kafka behind it, and writes each record's value as a line of JSON.
 *
 * <p>Each line of stdin names a file of properties, and starts a run in this same JVM, so that later
 * runs find their code compiled. Three of the properties are for this program: `bench.records`, after
 * which the run ends, `bench.output`, and `bench.offset`, where to start. After a run it prints on
 * stderr the records written, and the nanoseconds from the first batch to the end of the last.
 */
public final class Engine implements DebeziumEngine.ChangeConsumer<ChangeEvent<byte[], byte[]>> {
  private static final int BLOCK_BYTES = 128 << 10;

  private final OutputStream output;
  private final long wanted;
  private final CompletableFuture<String> report = new CompletableFuture<>();
  private long records = 0;
  private long start = 0;

  private Engine(Properties properties) throws IOException {
    output =
        new BufferedOutputStream(
            new FileOutputStream(properties.getProperty("bench.output")), BLOCK_BYTES);
    wanted = Long.parseLong(properties.getProperty("bench.records"));
  }

  @Override
  public void handleBatch(
      List<ChangeEvent<byte[], byte[]>> batch,
      DebeziumEngine.RecordCommitter<ChangeEvent<byte[], byte[]>> committer)
      throws InterruptedException {
    if (batch.isEmpty()) return;
    if (records == 0) start = System.nanoTime();
    try {
      for (ChangeEvent<byte[], byte[]> event : batch) {
        output.write(event.value());
        output.write('\n');
      }
      output.flush();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    records += batch.size();
    committer.markProcessed(batch.get(batch.size() - 1));
    committer.markBatchFinished();
    if (records >= wanted) report.complete(records + " " + (System.nanoTime() - start));
  }

  /** In the form in which Connect's FileOffsetBackingStore keeps it. */
  private static void storeOffset(Properties properties) throws IOException {
    HashMap<byte[], byte[]> offsets = new HashMap<>();
    String offset = properties.getProperty("bench.offset");
    if (offset != null) {
      String key =
          String.format(
              "[\"%s\",{\"server\":\"%s\"}]",
              properties.getProperty("name"), properties.getProperty("topic.prefix"));
      offsets.put(key.getBytes(StandardCharsets.UTF_8), offset.getBytes(StandardCharsets.UTF_8));
    }
    String path = properties.getProperty("offset.storage.file.filename");
    try (ObjectOutputStream file = new ObjectOutputStream(new FileOutputStream(path))) {
      file.writeObject(offsets);
    }
  }

  private static String run(Properties properties) throws Exception {
    storeOffset(properties);
    Engine consumer = new Engine(properties);
    CompletableFuture<String> ending = new CompletableFuture<>();
    DebeziumEngine<ChangeEvent<byte[], byte[]>> engine =
        DebeziumEngine.create(JsonByteArray.class)
            .using(properties)
            .using((succeeded, message, error) -> ending.complete(message))
            .notifying(consumer)
            .build();
    Thread thread = new Thread(engine);
    thread.start();
    CompletableFuture.anyOf(consumer.report, ending).get();
    if (!consumer.report.isDone()) throw new IllegalStateException(ending.get());
    engine.close();
    thread.join();
    consumer.output.close();
    return consumer.report.get();
  }

  public static void main(String[] arguments) {
    LogManager.getLogManager().reset(); // Or the binlog client logs on stderr, amid the reports.
    try (BufferedReader lines = new BufferedReader(new InputStreamReader(System.in))) {
      for (String path = lines.readLine(); path != null; path = lines.readLine()) {
        Properties properties = new Properties();
        try (FileReader file = new FileReader(path)) {
          properties.load(file);
        }
        System.err.println(run(properties));
      }
    } catch (Exception error) {
      System.err.println(error);
      System.exit(1);
    }
    System.exit(0);
  }
}
