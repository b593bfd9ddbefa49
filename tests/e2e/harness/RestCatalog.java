import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

/** Serves Iceberg's reference REST catalog on loopback. Arguments: the port and a folder. */
public class RestCatalog {
  public static void main(String[] arguments) throws Exception {
    var hadoop = new Configuration();
    // The usual file system leaves a checksum file beside each file.
    hadoop.set("fs.file.impl", RawLocalFileSystem.class.getName());
    var settings = Map.of(
        "type", "jdbc",
        "uri", "jdbc:sqlite:" + arguments[1] + "/catalog.db?busy_timeout=60000&synchronous=OFF",
        "jdbc.schema-version", "V1",
        "clients", "1",
        "warehouse", "file://" + arguments[1] + "/warehouse");
    var catalog = CatalogUtil.buildIcebergCatalog("tests", settings, hadoop);

    var context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    server.setHandler(context);
    server.start();
    server.join();
  }
}
