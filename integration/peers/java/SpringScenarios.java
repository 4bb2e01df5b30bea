import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.Queue;
import javax.jms.TextMessage;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.connection.JmsTransactionManager;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.jms.listener.DefaultMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;
import org.springframework.jms.listener.SimpleMessageListenerContainer;
import org.springframework.jms.listener.adapter.MessageListenerAdapter;
import org.springframework.transaction.support.TransactionTemplate;

/** Programs on Spring's template and containers. */
final class SpringScenarios extends Scenarios {
    void conversions() {
        factory.setTrustedPackages(Arrays.asList("java.lang", "java.math"));
        JmsTemplate template = template(factory);
        for (Object value : new Object[] {"héllo 😀", new byte[] {0, -1}, Map.of("n", 1), new BigDecimal("1.50")}) {
            template.convertAndSend(queue, value);
            Object received = template.receiveAndConvert(queue);
            note(received instanceof byte[] bytes ? Arrays.toString(bytes) : received);
        }
    }

    void selectAndBrowse() {
        JmsTemplate template = template(caching());
        for (String colour : new String[] {"red", "green", "blue"}) {
            template.convertAndSend(queue, colour, message -> {
                message.setJMSType(colour);
                return message;
            });
        }
        note(template.browse((Queue) queue, (session, browser) -> {
            Enumeration<?> messages = browser.getEnumeration();
            return Collections.list(messages).size();
        }));
        note(template.receiveSelectedAndConvert(queue, "JMSType = 'green'"));
        note(template.receiveAndConvert(queue));
    }

    void transactionManager() {
        ConnectionFactory caching = caching();
        JmsTemplate template = template(caching);
        TransactionTemplate transactions = new TransactionTemplate(new JmsTransactionManager(caching));
        for (String outcome : new String[] {"rolled back", "committed"}) {
            transactions.execute(status -> {
                template.convertAndSend(queue, outcome);
                if (outcome.equals("rolled back")) {
                    status.setRollbackOnly();
                }
                return null;
            });
        }
        note(template.receiveAndConvert(queue));
    }

    void pool() throws Exception {
        Set<String> handled = ConcurrentHashMap.newKeySet();
        CountDownLatch all = new CountDownLatch(200);
        atEnd(Containers.start(Containers.of(factory, queue, 4, listener((message, session) -> {
            handled.add(message.getText());
            all.countDown();
        }))));
        JmsTemplate template = template(caching());
        for (int i = 0; i < 200; i++) {
            template.convertAndSend(queue, "m" + i);
        }
        Containers.await(all);
        note(handled.size());
    }

    void transactedListener() {
        Destination out = Brokers.destination(name + ".out");
        JmsTemplate template = template(factory);
        DefaultMessageListenerContainer container = Containers.of(factory, queue, 1, listener((message, session) -> {
            template.convertAndSend(out, "attempt " + message.getIntProperty("JMSXDeliveryCount"));
            if (!message.getJMSRedelivered()) {
                throw new IllegalStateException("the first attempt fails");
            }
        }));
        container.setSessionTransacted(true);
        container.setErrorHandler(failure -> note(failure.getMessage()));
        atEnd(Containers.start(container));
        template.convertAndSend(queue, "order");
        note(template.receiveAndConvert(out));
    }

    void pushContainerOnATopic() throws Exception {
        CountDownLatch both = new CountDownLatch(2);
        SimpleMessageListenerContainer container = new SimpleMessageListenerContainer();
        container.setConnectionFactory(factory);
        container.setDestination(topic);
        container.setConcurrentConsumers(2);
        container.setMessageListener(listener((message, session) -> {
            note(message.getText());
            both.countDown();
        }));
        container.afterPropertiesSet();
        container.start();
        atEnd(container::shutdown);
        template(factory).convertAndSend(topic, "news");
        Containers.await(both);
    }

    void sendAndReceive() throws Exception {
        ConnectionFactory caching = caching();
        atEnd(Containers.start(Containers.of(caching, queue, 1, new MessageListenerAdapter(new Shouter()))));
        for (String word : new String[] {"one", "two"}) {
            note(((TextMessage) template(caching).sendAndReceive(queue, session -> session.createTextMessage(word))).getText());
        }
    }

    public static final class Shouter {
        public String handleMessage(String text) {
            return text.toUpperCase();
        }
    }

    private ConnectionFactory caching() {
        CachingConnectionFactory caching = new CachingConnectionFactory(factory);
        caching.setCacheConsumers(false); // as in Spring Boot
        atEnd(caching::destroy);
        return caching;
    }

    private static JmsTemplate template(ConnectionFactory factory) {
        JmsTemplate template = new JmsTemplate(factory);
        template.setReceiveTimeout(Peer.PATIENCE_MS);
        return template;
    }

    private static Object listener(SessionAwareMessageListener<TextMessage> listener) {
        return listener;
    }
}
