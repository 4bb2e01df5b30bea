spring:
  activemq:
    # broker-url: failover:(tcp://127.0.0.1:61616)
    # Without it, or SPRING_ACTIVEMQ_BROKER_URL, the example starts a broker of its own.
    send-timeout: 5s
  jms:
    listener:
      min-concurrency: 2
      max-concurrency: 8
    template:
      default-destination: orders
