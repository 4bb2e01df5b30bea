import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.Session;
import org.springframework.jms.listener.DefaultMessageListenerContainer;

/** Sets up Spring's listener containers. */
final class Containers {
    /** A container, yet to be started, that acknowledges after its listener returns, as gojms does. */
    static DefaultMessageListenerContainer of(ConnectionFactory factory, Destination source, int workers, Object listener) {
        DefaultMessageListenerContainer container = new DefaultMessageListenerContainer();
        container.setConnectionFactory(factory);
        container.setDestination(source);
        container.setConcurrentConsumers(workers);
        container.setSessionAcknowledgeMode(Session.CLIENT_ACKNOWLEDGE);
        container.setMessageListener(listener);
        container.setReceiveTimeout(100); // so that it stops promptly
        return container;
    }

    /** Starts a container, and returns what shuts it down. */
    static Running start(DefaultMessageListenerContainer container) {
        container.afterPropertiesSet();
        container.start();
        return container::shutdown;
    }

    interface Running extends AutoCloseable {
        @Override
        void close();
    }

    /** Waits for a latch, for as long as it keeps falling. */
    static void await(CountDownLatch latch) throws InterruptedException, TimeoutException {
        for (long left = latch.getCount(); !latch.await(Peer.PATIENCE_MS, TimeUnit.MILLISECONDS); left = latch.getCount()) {
            if (latch.getCount() == left) {
                throw new TimeoutException("still waiting for " + left + " messages");
            }
        }
    }
}
