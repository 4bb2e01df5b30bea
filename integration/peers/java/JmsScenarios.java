import java.util.Collections;
import java.util.Enumeration;
import java.util.Objects;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.TextMessage;
import javax.jms.Topic;
import org.apache.activemq.ActiveMQSession;

/** Programs on ActiveMQ's own client. Each keeps the client's defaults, but for the one setting that it is about. */
final class JmsScenarios extends Scenarios {
    void backlogLargerThanPrefetch() throws JMSException {
        Session session = session(Session.SESSION_TRANSACTED);
        MessageProducer producer = session.createProducer(queue);
        for (int i = 0; i < 2500; i++) {
            producer.send(session.createTextMessage("m" + i));
        }
        session.commit();
        MessageConsumer consumer = session(Session.DUPS_OK_ACKNOWLEDGE).createConsumer(queue);
        int inOrder = 0;
        while (inOrder < 2500 && next(consumer).getText().equals("m" + inOrder)) {
            inOrder++;
        }
        note(inOrder);
    }

    void recover() throws JMSException {
        Session session = session(Session.CLIENT_ACKNOWLEDGE);
        send(session, queue, "a", "b");
        MessageConsumer consumer = session.createConsumer(queue);
        take(consumer).acknowledge();
        take(consumer);
        session.recover();
        take(consumer);
        session.close();
        take(session().createConsumer(queue));
    }

    void individualAcks() throws JMSException {
        Session session = session(ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE);
        send(session, queue, "a", "b", "c");
        MessageConsumer consumer = session.createConsumer(queue);
        next(consumer);
        next(consumer).acknowledge();
        next(consumer);
        session.close();
        take(session().createConsumer(queue), 2);
    }

    void transactions() throws JMSException {
        Session session = session(Session.SESSION_TRANSACTED);
        send(session, queue, "dropped");
        session.rollback();
        send(session, queue, "a", "b");
        session.commit();
        MessageConsumer consumer = session.createConsumer(queue);
        take(consumer);
        session.rollback();
        take(consumer);
        session.commit();
        session.close();
        take(session().createConsumer(queue));
    }

    void deadLetter() throws JMSException {
        factory.getRedeliveryPolicy().setMaximumRedeliveries(1);
        Session session = session(Session.SESSION_TRANSACTED);
        send(session, queue, "bad");
        session.commit();
        MessageConsumer consumer = session.createConsumer(queue);
        take(consumer);
        session.rollback();
        String id = take(consumer).getJMSMessageID();
        session.rollback();
        Message dead = take(session().createConsumer(Brokers.destination("ActiveMQ.DLQ"), "JMSMessageID = '" + id + "'"));
        note(dead.getStringProperty("dlqDeliveryFailureCause").contains("exceeds redelivery policy limit"));
    }

    void selectors() throws JMSException {
        Session session = session();
        for (int n = 1; n <= 4; n++) {
            Message message = session.createTextMessage("m" + n);
            message.setIntProperty("n", n);
            message.setStringProperty("city", n % 2 == 0 ? "Zürich" : "Oslo");
            session.createProducer(queue).send(message);
        }
        take(session.createConsumer(queue, "n > 2 AND city LIKE 'Zü%'"));
        refusal(() -> session.createConsumer(queue, "n >"));
        take(session.createConsumer(queue), 3);
    }

    void browse() throws JMSException {
        Session session = session();
        send(session, queue, "a", "b");
        Enumeration<?> browsed = session.createBrowser((Queue) queue).getEnumeration();
        for (Object message : Collections.list(browsed)) {
            note(((TextMessage) message).getText());
        }
        take(session.createConsumer(queue), 2);
    }

    void pull() throws JMSException {
        factory.getPrefetchPolicy().setQueuePrefetch(0);
        Session session = session();
        MessageConsumer first = session.createConsumer(queue), second = session.createConsumer(queue);
        note(first.receiveNoWait());
        note(first.receive(50));
        send(session, queue, "a", "b");
        take(second);
        take(first);
    }

    void producerWindow() throws JMSException {
        factory.setProducerWindowSize(4096);
        Session session = session();
        MessageProducer producer = session.createProducer(queue);
        producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        for (int i = 0; i < 100; i++) {
            producer.send(session.createTextMessage("m" + i));
        }
        take(session.createConsumer(queue));
    }

    void durableSubscription() throws JMSException {
        factory.setClientID(name);
        Session session = session();
        session.createDurableSubscriber((Topic) topic, "sub").close();
        send(session, topic, "kept");
        MessageConsumer consumer = session.createDurableSubscriber((Topic) topic, "sub");
        take(consumer);
        refusal(this::session);
        consumer.close();
        session.unsubscribe("sub");
        send(session, topic, "missed");
        consumer = session.createDurableSubscriber((Topic) topic, "sub");
        send(session, topic, "new");
        take(consumer);
    }

    void temporaryQueue() throws JMSException {
        Session owner = session(), other = session();
        TemporaryQueue replies = owner.createTemporaryQueue();
        Message request = owner.createTextMessage("ping");
        request.setJMSReplyTo(replies);
        owner.createProducer(queue).send(request);
        Destination replyTo = take(other.createConsumer(queue)).getJMSReplyTo();
        send(other, replyTo, "pong");
        MessageConsumer consumer = owner.createConsumer(replies);
        take(consumer);
        consumer.close();
        replies.delete();
        refusal(() -> send(owner, replies, "late"));
    }

    void fanOut() throws JMSException {
        Session session = session();
        MessageConsumer wildcard = session.createConsumer(Brokers.destination("topic://" + name + ".>"));
        MessageConsumer virtual = session.createConsumer(Brokers.destination("Consumer.A.VirtualTopic." + name));
        send(session, Brokers.destination(name + ",topic://" + name + ".eu.fr"), "composite");
        send(session, Brokers.destination("topic://VirtualTopic." + name), "virtual");
        take(session.createConsumer(queue));
        take(wildcard);
        take(virtual);
    }

    void exclusiveConsumer() throws JMSException {
        Session session = session();
        Destination exclusive = Brokers.destination(name + "?consumer.exclusive=true");
        MessageConsumer first = session.createConsumer(exclusive), second = session.createConsumer(exclusive);
        send(session, queue, "a", "b", "c");
        take(first, 2);
        first.close();
        take(second);
    }

    void delayAndExpiry() throws JMSException {
        Session session = session();
        MessageProducer producer = session.createProducer(queue);
        Message late = session.createTextMessage("late");
        late.setLongProperty("AMQ_SCHEDULED_DELAY", 300);
        producer.send(session.createTextMessage("expired"), DeliveryMode.NON_PERSISTENT, Message.DEFAULT_PRIORITY, 1);
        long sent = System.currentTimeMillis();
        producer.send(late);
        while (System.currentTimeMillis() < sent + 2) {
            Thread.onSpinWait();
        }
        note(take(session.createConsumer(queue)).propertyExists("scheduledJobId"));
        note(System.currentTimeMillis() - sent >= 300);
    }

    void statistics() throws JMSException {
        Session session = session();
        send(session, queue, "a", "b");
        Message query = session.createMessage();
        query.setJMSReplyTo(session.createTemporaryQueue());
        MessageConsumer replies = session.createConsumer(query.getJMSReplyTo());
        session.createProducer(Brokers.destination("ActiveMQ.Statistics.Destination." + name)).send(query);
        MapMessage answer = (MapMessage) replies.receive(Peer.PATIENCE_MS);
        note(answer.getLong("size"));
        note(answer.getLong("consumerCount"));
    }

    private Session session() throws JMSException {
        return session(Session.AUTO_ACKNOWLEDGE);
    }

    /** A session on a connection of its own. */
    private Session session(int mode) throws JMSException {
        Connection connection = factory.createConnection();
        atEnd(connection::close);
        connection.start();
        return connection.createSession(mode == Session.SESSION_TRANSACTED, mode);
    }

    private static void send(Session session, Destination destination, String... texts) throws JMSException {
        MessageProducer producer = session.createProducer(destination);
        for (String text : texts) {
            producer.send(session.createTextMessage(text));
        }
    }

    private static TextMessage next(MessageConsumer consumer) throws JMSException {
        return (TextMessage) Objects.requireNonNull(consumer.receive(Peer.PATIENCE_MS), "no message came");
    }

    /** Notes the next message, with "#2" after it if this is its second delivery. */
    private Message take(MessageConsumer consumer) throws JMSException {
        TextMessage message = next(consumer);
        note(message.getText() + (message.getJMSRedelivered() ? "#" + message.getIntProperty("JMSXDeliveryCount") : ""));
        return message;
    }

    private void take(MessageConsumer consumer, int count) throws JMSException {
        for (int i = 0; i < count; i++) {
            take(consumer);
        }
    }

    private interface Action {
        void run() throws JMSException;
    }

    private void refusal(Action action) {
        try {
            action.run();
            note("accepted");
        } catch (JMSException refusal) {
            note(refusal.getClass().getSimpleName());
        }
    }
}
