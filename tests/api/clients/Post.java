import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

/** Posts JSON to a URL with Java's default client, in three ways, and prints each answer. */
public class Post {
    public static void main(String[] arguments) throws Exception {
        HttpClient client = HttpClient.newHttpClient();
        byte[] body = arguments[1].getBytes();
        HttpRequest.Builder request =
                HttpRequest.newBuilder(URI.create(arguments[0]))
                        .header("Content-Type", "application/json");
        HttpRequest.Builder[] ways = {
            request.copy().POST(BodyPublishers.ofByteArray(body)),
            request.copy().POST(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body))),
            request.copy().expectContinue(true).POST(BodyPublishers.ofByteArray(body)),
        };
        for (HttpRequest.Builder way : ways) {
            System.out.println(client.send(way.build(), BodyHandlers.ofString()).body());
        }
    }
}
