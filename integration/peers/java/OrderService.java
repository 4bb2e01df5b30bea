import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import javax.jms.Message;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.jms.listener.adapter.MessageListenerAdapter;
import org.springframework.jms.support.converter.MappingJackson2MessageConverter;
import org.springframework.jms.support.converter.MessageConverter;
import org.springframework.jms.support.converter.MessageType;

/**
 * Both ends of a Spring request and reply, in JSON with a type id in the property "_type".
 * "format" is TEXT or BYTES, which is the converter's default.
 */
public final class OrderService {
    public record Order(String item, int quantity) {}

    public record Receipt(String item, int cents) {}

    private final CountDownLatch unanswered;

    private OrderService(int requests) {
        unanswered = new CountDownLatch(requests);
    }

    public Receipt handleMessage(Order order) {
        unanswered.countDown();
        return new Receipt(order.item(), 250 * order.quantity());
    }

    /** Sends "order" to "destination" with sendAndReceive, and returns the receipt. */
    static Receipt ask(JsonNode args) throws Exception {
        MessageConverter converter = converter(args);
        Order order = Peer.JSON.treeToValue(args.get("order"), Order.class);
        JmsTemplate template = new JmsTemplate(Brokers.factory(args));
        template.setReceiveTimeout(Peer.PATIENCE_MS);
        Message reply = template.sendAndReceive(args.get("destination").asText(), session -> converter.toMessage(order, session));
        return (Receipt) converter.fromMessage(Objects.requireNonNull(reply, "no reply came"));
    }

    /** Listens on "destination" until it has answered "count" orders. */
    static Object answer(JsonNode args) throws Exception {
        OrderService service = new OrderService(args.get("count").asInt());
        MessageListenerAdapter listener = new MessageListenerAdapter(service);
        listener.setMessageConverter(converter(args));
        var source = Brokers.destination(args.get("destination").asText());
        try (var running = Containers.start(Containers.of(Brokers.factory(args), source, 4, listener))) {
            Containers.await(service.unanswered);
        }
        return null;
    }

    private static MessageConverter converter(JsonNode args) {
        MappingJackson2MessageConverter converter = new MappingJackson2MessageConverter();
        converter.setTargetType(MessageType.valueOf(args.get("format").asText()));
        converter.setTypeIdPropertyName("_type");
        converter.setTypeIdMappings(Map.of("order", Order.class, "receipt", Receipt.class));
        return converter;
    }
}
