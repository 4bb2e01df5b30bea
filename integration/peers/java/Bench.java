import com.fasterxml.jackson.databind.JsonNode;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.Topic;
import org.apache.activemq.ActiveMQMessageProducer;
import org.apache.activemq.AsyncCallback;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.connection.SessionProxy;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.jms.listener.DefaultMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;
import org.springframework.jms.listener.adapter.MessageListenerAdapter;
import org.springframework.jms.support.converter.MappingJackson2MessageConverter;
import org.springframework.jms.support.converter.MessageConverter;
import org.springframework.jms.support.converter.MessageType;
import org.springframework.jms.support.converter.SimpleMessageConverter;

/** Spring's side of the benchmark. Each workload is the twin of one in bench/gojms.go. */
public final class Bench {
    public record Order(String id, List<Line> lines) {}

    public record Line(String item, int quantity, double price) {}

    private static final MessageConverter SIMPLE = new SimpleMessageConverter();
    private static final MappingJackson2MessageConverter JACKSON = new MappingJackson2MessageConverter();
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();

    static {
        JACKSON.setTargetType(MessageType.TEXT);
        JACKSON.setTypeIdPropertyName("_type");
        JACKSON.setTypeIdMappings(Map.of("order", Order.class));
    }

    private final CachingConnectionFactory factory;
    /** For a listener that would otherwise queue its acks behind a stream of sends. */
    private final CachingConnectionFactory secondFactory;
    private final JmsTemplate template;
    private final Destination in, out;
    private final List<Destination> outs = new ArrayList<>();
    private final int count, workers;
    private final Object body;
    private final MessageConverter converter;
    private final Map<String, String> properties = new HashMap<>();
    private final long[] latencies;
    private final CountDownLatch pending;
    private Clocks started, stopped;

    private record Clocks(long wall, long cpu, long jit) {
        static Clocks now() {
            var system = ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class);
            long jit = ManagementFactory.getCompilationMXBean().getTotalCompilationTime() * 1_000_000;
            return new Clocks(System.nanoTime(), system.getProcessCpuTime(), jit);
        }
    }

    private Bench(JsonNode job) throws Exception {
        factory = connect(job);
        secondFactory = connect(job);
        template = new JmsTemplate(factory);
        template.setReceiveTimeout(Peer.PATIENCE_MS);
        in = Brokers.destination((job.get("topic").asBoolean() ? "topic://" : "") + job.get("in").asText());
        job.get("out").forEach(name -> outs.add(Brokers.destination(name.asText())));
        out = outs.get(0);
        count = job.get("count").asInt();
        workers = job.get("workers").asInt();
        if (job.has("order")) {
            body = Peer.JSON.treeToValue(job.get("order"), Order.class);
        } else if (job.has("map")) {
            body = Peer.JSON.treeToValue(job.get("map"), Map.class);
        } else {
            body = job.get("body").binaryValue();
        }
        converter = body instanceof Order ? JACKSON : SIMPLE;
        template.setMessageConverter(converter);
        job.path("properties").fields().forEachRemaining(p -> properties.put(p.getKey(), p.getValue().asText()));
        latencies = new long[count];
        pending = new CountDownLatch(count);
    }

    /** Runs one job, and returns its times in nanoseconds. */
    static Map<String, Long> run(JsonNode job) throws Exception {
        Bench bench = new Bench(job);
        try {
            bench.started = Clocks.now();
            switch (job.get("kind").asText()) {
                case "send" -> bench.send();
                case "async" -> bench.async();
                case "batch" -> bench.batch(job.get("batch").asInt());
                case "drain" -> bench.drain();
                case "forward" -> bench.forward();
                case "stream" -> bench.stream();
                case "request" -> bench.request(job.get("responders").asInt());
                default -> throw new IllegalArgumentException("no workload " + job.get("kind"));
            }
        } finally {
            bench.factory.destroy();
            bench.secondFactory.destroy();
        }
        Arrays.sort(bench.latencies);
        return Map.of(
                "wall", bench.stopped.wall - bench.started.wall,
                "cpu", bench.stopped.cpu - bench.started.cpu,
                "jit", bench.stopped.jit - bench.started.jit,
                "p99", bench.latencies[bench.count * 99 / 100]);
    }

    private void send() throws Exception {
        inParallel(i -> {
            if (outs.size() == 1) {
                template.convertAndSend(out, body);
                return;
            }
            // The factory would otherwise open a producer for each pair of a session and a queue.
            template.execute((Session session, MessageProducer anonymous) -> {
                anonymous.send(outs.get(i % outs.size()), converter.toMessage(body, session));
                return null;
            });
        });
        stop(factory);
    }

    /** Spring has no asynchronous send, so this reaches through it to the client's own. */
    private void async() throws Exception {
        AtomicReference<JMSException> failure = new AtomicReference<>();
        AsyncCallback callback = new AsyncCallback() {
            @Override
            public void onSuccess() {
                pending.countDown();
            }

            @Override
            public void onException(JMSException e) {
                failure.set(e);
                pending.countDown();
            }
        };
        template.execute((Session cached) -> {
            Session session = ((SessionProxy) cached).getTargetSession();
            ActiveMQMessageProducer producer = (ActiveMQMessageProducer) session.createProducer(out);
            for (int i = 0; i < count; i++) {
                producer.send(converter.toMessage(body, session), callback);
            }
            return null;
        });
        Containers.await(pending);
        stop(factory);
        if (failure.get() != null) {
            throw failure.get();
        }
    }

    private void batch(int size) {
        template.setSessionTransacted(true);
        template.execute(out, (Session session, MessageProducer producer) -> {
            for (int sent = 1; sent <= count; sent++) {
                producer.send(converter.toMessage(body, session));
                if (sent % size == 0 || sent == count) {
                    session.commit();
                }
            }
            return null;
        });
        stop(factory);
    }

    private void drain() throws Exception {
        try (var running = Containers.start(container(factory, received -> {}))) {
            Containers.await(pending);
            stop(factory);
        }
    }

    private void forward() throws Exception {
        DefaultMessageListenerContainer container = container(factory, received -> template.convertAndSend(out, received));
        container.setSessionTransacted(true);
        try (var running = Containers.start(container)) {
            Containers.await(pending);
            stop(factory);
        }
    }

    private void stream() throws Exception {
        template.setExplicitQosEnabled(true);
        template.setDeliveryPersistent(false);
        DefaultMessageListenerContainer container = container(secondFactory, received -> {});
        try (var running = Containers.start(container)) {
            while (in instanceof Topic && !container.isRegisteredWithDestination()) {
                Thread.sleep(1);
            }
            for (int i = 0; i < count; i++) {
                template.convertAndSend(in, body, message -> {
                    for (Map.Entry<String, String> property : properties.entrySet()) {
                        message.setStringProperty(property.getKey(), property.getValue());
                    }
                    return message;
                });
            }
            Containers.await(pending);
            stop(secondFactory);
        }
    }

    private void request(int responders) throws Exception {
        try (var running = Containers.start(Containers.of(factory, in, responders, new MessageListenerAdapter(this)))) {
            inParallel(i -> read(template.sendAndReceive(in, session -> converter.toMessage(body, session))));
            stop(factory);
        }
    }

    /** Answers a request. */
    public byte[] handleMessage(byte[] request) {
        return request;
    }

    private DefaultMessageListenerContainer container(CachingConnectionFactory on, Consumer<Object> handler) {
        SessionAwareMessageListener<Message> listener = (message, session) -> {
            handler.accept(read(message));
            pending.countDown();
        };
        return Containers.of(on, in, workers, listener);
    }

    private Object read(Message message) throws JMSException {
        Object received = converter.fromMessage(message);
        if (length(received) != length(body)) {
            throw new IllegalStateException("a body of length " + length(received));
        }
        for (Map.Entry<String, String> property : properties.entrySet()) {
            if (!property.getValue().equals(message.getStringProperty(property.getKey()))) {
                throw new IllegalStateException("a wrong value for property " + property.getKey());
            }
        }
        return received;
    }

    private static int length(Object value) {
        if (value instanceof Order order) {
            return order.lines().size();
        }
        return value instanceof Map<?, ?> map ? map.size() : ((byte[]) value).length;
    }

    private interface Call {
        void make(int i) throws JMSException;
    }

    /** Makes count calls, spread over the workers, and times each. */
    private void inParallel(Call call) throws Exception {
        AtomicInteger next = new AtomicInteger();
        List<Future<?>> threads = new ArrayList<>();
        for (int w = 0; w < workers; w++) {
            threads.add(THREADS.submit(() -> {
                for (int i = next.getAndIncrement(); i < count; i = next.getAndIncrement()) {
                    long start = System.nanoTime();
                    call.make(i);
                    latencies[i] = System.nanoTime() - start;
                }
                return null;
            }));
        }
        for (Future<?> thread : threads) {
            thread.get();
        }
    }

    /** Stops the clocks once the broker has worked through what was written, acks included. */
    private void stop(CachingConnectionFactory on) {
        roundTrip(on);
        stopped = Clocks.now();
    }

    private static void roundTrip(CachingConnectionFactory on) {
        new JmsTemplate(on).execute(Session::createTemporaryQueue, true);
    }

    private static CachingConnectionFactory connect(JsonNode job) throws Exception {
        CachingConnectionFactory factory = new CachingConnectionFactory(Brokers.factory(job));
        factory.setSessionCacheSize(256);
        factory.setCacheConsumers(false); // as in Spring Boot; a container holds on to its own
        roundTrip(factory);
        return factory;
    }
}
