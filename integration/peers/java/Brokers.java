import com.fasterxml.jackson.databind.JsonNode;
import javax.jms.Destination;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQSslConnectionFactory;
import org.apache.activemq.command.ActiveMQDestination;

/** Reads the arguments that all operations share. */
final class Brokers {
    /** A factory with default settings for "url". For TLS, "certs" is the folder of the key stores. */
    static ActiveMQConnectionFactory factory(JsonNode args) throws Exception {
        String url = args.get("url").asText();
        String certs = args.path("certs").asText();
        if (certs.isEmpty()) {
            return new ActiveMQConnectionFactory(url);
        }
        ActiveMQSslConnectionFactory factory = new ActiveMQSslConnectionFactory(url);
        factory.setTrustStore(certs + "/trust.p12");
        factory.setTrustStorePassword("secret");
        factory.setKeyStore(certs + "/client.p12");
        factory.setKeyStorePassword("secret");
        return factory;
    }

    /** Reads "queue://name", "topic://name" or a bare queue name. */
    static Destination destination(String name) {
        return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
    }
}
