import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import javax.jms.Destination;
import org.apache.activemq.ActiveMQConnectionFactory;

/** A set of small programs, one per method, that note what they see of a broker. */
abstract class Scenarios {
    protected ActiveMQConnectionFactory factory;
    /** A name that no other run uses, and the queue and topic of that name. */
    protected String name;
    protected Destination queue, topic;

    private final List<String> notes = new ArrayList<>();
    private final Deque<AutoCloseable> cleanups = new ArrayDeque<>();

    /** Runs the method called "scenario", and returns its notes. */
    final List<String> run(JsonNode args) throws Exception {
        factory = Brokers.factory(args);
        name = args.get("name").asText();
        queue = Brokers.destination(name);
        topic = Brokers.destination("topic://" + name);
        try {
            getClass().getDeclaredMethod(args.get("scenario").asText()).invoke(this);
        } finally {
            for (AutoCloseable cleanup : cleanups) {
                cleanup.close();
            }
        }
        return notes;
    }

    protected final synchronized void note(Object seen) {
        notes.add(String.valueOf(seen));
    }

    protected final void atEnd(AutoCloseable cleanup) {
        cleanups.push(cleanup);
    }
}
