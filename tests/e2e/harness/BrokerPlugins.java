import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** What makes a broker behave as a managed one does. */
public class BrokerPlugins {
  /** Goes by a word in the topic's name, so that tests can share the broker. */
  public static class Policy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
      if (request.topic().contains("banned")) {
        throw new PolicyViolationException("this plan has no more topics");
      }
      if (request.topic().contains("capped") && request.configs().containsKey("max.message.bytes")) {
        throw new PolicyViolationException("this plan has a fixed max.message.bytes");
      }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
  }

  /**
   * Posts each token to the URL in the file that the option `checker` names. The answer is when the
   * token expires, in milliseconds. The SASL extensions are posted too.
   */
  public static class Validator implements AuthenticateCallbackHandler {
    private record Token(String value, long lifetimeMs) implements OAuthBearerToken {
      public Set<String> scope() { return Set.of(); }
      public String principalName() { return "root"; }
      public Long startTimeMs() { return null; }
    }

    private Path checker;

    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {
      checker = Path.of((String) jaas.get(0).getOptions().get("checker"));
    }

    public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
      for (Callback callback : callbacks) {
        if (callback instanceof OAuthBearerValidatorCallback check) {
          String end = post("/check", check.tokenValue());
          if (!end.matches("[0-9]+")) {
            check.error(end, null, null);
          } else {
            check.token(new Token(check.tokenValue(), Long.parseLong(end)));
          }
        } else if (callback instanceof OAuthBearerExtensionsValidatorCallback check) {
          for (var extension : check.inputExtensions().map().entrySet()) {
            post("/extension", extension.toString());
          }
        } else {
          throw new UnsupportedCallbackException(callback);
        }
      }
    }

    private String post(String path, String body) throws IOException {
      var link = (HttpURLConnection) URI.create(Files.readString(checker) + path).toURL().openConnection();
      link.setDoOutput(true);
      link.setRequestProperty("Connection", "close");
      link.getOutputStream().write(body.getBytes(StandardCharsets.UTF_8));
      return new String(link.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    }

    public void close() {}
  }
}
