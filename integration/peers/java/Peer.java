import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Answers one JSON request per line of standard input, until that ends. */
public final class Peer {
    static final ObjectMapper JSON = new ObjectMapper();

    /** How long to wait for something that must happen. It matters only when a test fails. */
    static final long PATIENCE_MS = 30_000;

    public static void main(String[] unused) throws IOException {
        // Requests run on another thread, so that the end of input is seen even while one hangs.
        ExecutorService worker = Executors.newSingleThreadExecutor();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        requests.lines().forEach(line -> worker.submit(() -> {
            System.out.write(JSON.writeValueAsBytes(answer(line)));
            System.out.println();
            return null;
        }));
        Runtime.getRuntime().halt(0);
    }

    private static Map<String, Object> answer(String line) {
        try {
            JsonNode request = JSON.readTree(line);
            return Collections.singletonMap("result", run(request.get("op").asText(), request.get("args")));
        } catch (Throwable failure) {
            StringWriter trace = new StringWriter();
            failure.printStackTrace(new PrintWriter(trace));
            return Map.of("error", trace.toString());
        }
    }

    private static Object run(String op, JsonNode args) throws Exception {
        return switch (op) {
            case "send" -> Exchange.send(args);
            case "receive" -> Exchange.receive(args);
            case "jms" -> new JmsScenarios().run(args);
            case "spring" -> new SpringScenarios().run(args);
            case "ask" -> OrderService.ask(args);
            case "answer" -> OrderService.answer(args);
            case "bench" -> Bench.run(args);
            default -> throw new IllegalArgumentException("no operation " + op);
        };
    }
}
