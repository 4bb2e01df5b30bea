import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageEOFException;
import javax.jms.ObjectMessage;
import javax.jms.Session;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;

/** Sends or receives one message, which the other side describes in JSON, with the plain Java client. */
final class Exchange {
    /** Sends "message" to "destination", and returns its id. */
    static String send(JsonNode args) throws Exception {
        Connection connection = Brokers.factory(args).createConnection();
        try {
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            JsonNode json = args.get("message");
            Message message = build(session, json);
            session.createProducer(Brokers.destination(args.get("destination").asText())).send(
                    message,
                    json.get("persistent").asBoolean() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT,
                    json.get("priority").asInt(),
                    json.get("ttl").asLong());
            return message.getJMSMessageID();
        } finally {
            connection.close();
        }
    }

    /** Receives from "destination", and describes the message. */
    static Map<String, Object> receive(JsonNode args) throws Exception {
        Connection connection = Brokers.factory(args).createConnection();
        try {
            connection.start();
            Message message = connection.createSession(false, Session.AUTO_ACKNOWLEDGE)
                    .createConsumer(Brokers.destination(args.get("destination").asText()))
                    .receive(Peer.PATIENCE_MS);
            return describe(Objects.requireNonNull(message, "no message came"));
        } finally {
            connection.close();
        }
    }

    private static Message build(Session session, JsonNode json) throws Exception {
        Message message = buildBody(session, json.get("kind").asText(), Values.read(json.get("body")));
        for (Map.Entry<String, Object> property : Values.readMap(json.get("properties")).entrySet()) {
            message.setObjectProperty(property.getKey(), property.getValue());
        }
        message.setJMSCorrelationID(json.path("correlationId").textValue());
        message.setJMSType(json.path("type").textValue());
        if (json.has("replyTo")) {
            message.setJMSReplyTo(Brokers.destination(json.get("replyTo").asText()));
        }
        if (json.has("groupId")) {
            message.setStringProperty("JMSXGroupID", json.get("groupId").asText());
            message.setIntProperty("JMSXGroupSeq", json.get("groupSequence").asInt());
        }
        return message;
    }

    private static Message buildBody(Session session, String kind, Object body) throws Exception {
        switch (kind) {
            case "text":
                return session.createTextMessage((String) body);
            case "bytes":
                BytesMessage bytes = session.createBytesMessage();
                bytes.writeBytes((byte[]) body);
                return bytes;
            case "map":
                MapMessage map = session.createMapMessage();
                for (Map.Entry<?, ?> entry : ((Map<?, ?>) body).entrySet()) {
                    map.setObject((String) entry.getKey(), entry.getValue());
                }
                return map;
            case "stream":
                StreamMessage stream = session.createStreamMessage();
                for (Object value : (List<?>) body) {
                    stream.writeObject(value);
                }
                return stream;
            case "object":
                Object object = new ObjectInputStream(new ByteArrayInputStream((byte[]) body)).readObject();
                return session.createObjectMessage((Serializable) object);
            default:
                return session.createMessage();
        }
    }

    private static Map<String, Object> describe(Message message) throws Exception {
        Map<String, Object> properties = new HashMap<>();
        for (String name : names(message.getPropertyNames())) {
            if (!name.startsWith("JMSXGroup")) { // these are described as headers
                properties.put(name, message.getObjectProperty(name));
            }
        }
        Map<String, Object> json = new HashMap<>(describeBody(message));
        json.put("properties", Values.writeMap(properties));
        json.put("id", message.getJMSMessageID());
        json.put("correlationId", message.getJMSCorrelationID());
        json.put("type", message.getJMSType());
        json.put("replyTo", Objects.toString(message.getJMSReplyTo(), null));
        json.put("groupId", message.getStringProperty("JMSXGroupID"));
        json.put("groupSequence", message.getIntProperty("JMSXGroupSeq"));
        json.put("persistent", message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT);
        json.put("priority", message.getJMSPriority());
        json.put("ttl", Math.max(0, message.getJMSExpiration() - message.getJMSTimestamp()));
        return json;
    }

    private static Map<String, Object> describeBody(Message message) throws Exception {
        if (message instanceof TextMessage text) {
            return body("text", text.getText());
        }
        if (message instanceof BytesMessage bytes) {
            byte[] data = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(data);
            return body("bytes", data);
        }
        if (message instanceof MapMessage map) {
            Map<String, Object> entries = new HashMap<>();
            for (String name : names(map.getMapNames())) {
                entries.put(name, map.getObject(name));
            }
            return body("map", entries);
        }
        if (message instanceof StreamMessage stream) {
            List<Object> values = new ArrayList<>();
            try {
                while (true) {
                    values.add(stream.readObject());
                }
            } catch (MessageEOFException end) {
                return body("stream", values);
            }
        }
        if (message instanceof ObjectMessage object) {
            ByteArrayOutputStream data = new ByteArrayOutputStream();
            try (ObjectOutputStream out = new ObjectOutputStream(data)) {
                out.writeObject(object.getObject());
                out.reset(); // as the client does
            }
            return body("object", data.toByteArray());
        }
        return body("none", null);
    }

    private static Map<String, Object> body(String kind, Object value) {
        return Map.of("kind", kind, "body", Values.write(value));
    }

    private static List<String> names(Enumeration<?> names) {
        return Collections.list(names).stream().map(String.class::cast).toList();
    }
}
