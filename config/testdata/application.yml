server:
  port: 8080

spring:
  application:
    name: orders
  datasource:
    url: jdbc:postgresql://${DB_HOST}/orders
  activemq:
    broker-url: ${BROKER_URL:failover:(tcp://mq1:61616,tcp://mq2:61616)}
    user: orders
    password: ${BROKER_PASSWORD:sécret}
    send-timeout: 5s
    pool:
      enabled: true
  jms:
    client-id: ${spring.application.name}-1
    listener:
      min-concurrency: 2
      max-concurrency: 8
      session:
        transacted: true
    template:
      default-destination: commandes.reçues
      priority: 7
      time-to-live: 10m
