import java.io.*;
import java.net.*;
import java.util.*;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Talks to a broker through a relay that prints each frame in hex. See README.md. */
public class Record {
    static final String TEXT = "n\u0000 \u00fc \u4e16 \ud83d\ude80";

    public static void main(String[] args) throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        ServerSocket relay = new ServerSocket(0, 1, loopback);
        new Thread(() -> {
            try (relay) {
                Socket client = relay.accept(), broker = new Socket(loopback, Integer.parseInt(args[0]));
                new Thread(() -> copy("broker", broker, client)).start();
                copy("client", client, broker);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }).start();

        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory("tcp://127.0.0.1:" + relay.getLocalPort()
            + (args.length > 1 ? ""
                : "?wireFormat.tightEncodingEnabled=false&wireFormat.cacheEnabled=false&wireFormat.stackTraceEnabled=false"));
        factory.setConnectionIDPrefix("ID:java");
        factory.setClientID("recorder");
        var connection = (org.apache.activemq.ActiveMQConnection) factory.createConnection();
        connection.start();
        Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
        TemporaryQueue queue = session.createTemporaryQueue();
        MessageProducer producer = session.createProducer(queue);
        int sent = 0;
        for (boolean compress : new boolean[] {false, true}) {
            connection.setUseCompression(compress);
            for (Message message : messages(session)) {
                producer.send(message);
                sent++;
            }
        }
        session.commit();
        MessageConsumer consumer = session.createConsumer(queue);
        for (; sent > 0; sent--) {
            consumer.receive();
        }
        session.commit();
        try {
            session.unsubscribe("nobody");
        } catch (InvalidDestinationException expected) {
            // This puts an exception on the wire.
        }
        connection.close();
    }

    static List<Message> messages(Session session) throws JMSException {
        TextMessage text = session.createTextMessage(TEXT);
        text.setJMSCorrelationID(TEXT);
        text.setJMSReplyTo(session.createTopic("replies"));
        text.setStringProperty("text", TEXT);
        text.setIntProperty("count", 42);
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(new byte[] {0, -1, 7});
        MapMessage map = session.createMapMessage();
        map.setObject("list", List.of(TEXT, Map.of("deep", 9L)));
        map.setObject("nothing", null);
        StreamMessage stream = session.createStreamMessage();
        for (Object value : List.of(false, (byte) -8, '\u4e16', (short) -16, -32, -64L, 0.5f, 0.25, TEXT, new byte[] {1})) {
            stream.writeObject(value);
        }
        return List.of(text, bytes, map, stream, session.createObjectMessage("x"), session.createMessage());
    }

    static void copy(String sender, Socket from, Socket to) {
        try (to) {
            DataInputStream in = new DataInputStream(from.getInputStream());
            DataOutputStream out = new DataOutputStream(new BufferedOutputStream(to.getOutputStream()));
            while (true) {
                byte[] frame = in.readNBytes(in.readInt());
                System.out.println(String.format("%s %08x%s", sender, frame.length, HexFormat.of().formatHex(frame)));
                out.writeInt(frame.length);
                out.write(frame);
                out.flush();
            }
        } catch (IOException closed) {
            // One side has left.
        }
    }
}
