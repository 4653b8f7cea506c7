id: kafka
name: Kafka
category: destination
description: Writes your events to Kafka topics, and feeds agents from them. With an EDDIE id, it also serves EDDIE's topics.
timeout: 30s
fields:
  - name: brokers
    label: Brokers
    type: address
    help: One or more, such as kafka-1.example.com:9093, kafka-2.example.com:9093.
  - name: securityProtocol
    label: Security protocol
    type: select
    options: [SASL_SSL, SSL, SASL_PLAINTEXT, PLAINTEXT]
    default: SASL_SSL
    help: Only addresses that the operator allows can do without SSL.
  - name: saslMechanism
    label: SASL mechanism
    type: select
    options: [SCRAM-SHA-512, SCRAM-SHA-256, PLAIN]
    default: SCRAM-SHA-512
  - name: user
    label: User name
    optional: true
    help: For SASL.
  - name: password
    label: Password
    type: secret
    optional: true
  - name: sslProtocol
    label: Oldest TLS version
    type: select
    options: [TLSv1.2, TLSv1.3]
    default: TLSv1.2
  - name: authority
    label: Certificate authority
    type: certificates
    optional: true
    help: In PEM. Only if the brokers' certificates come from a private authority.
  - name: certificate
    label: Client certificate and key
    type: key-pair
    optional: true
    help: Both in PEM. Only if the brokers ask for one.
  - name: events
    label: Events
    optional: true
    help: Types such as permission.status or invoice.*, separated by commas. Empty means all.
  - name: topicPrefix
    label: Topic prefix
    default: busbar
    pattern: '[\w.-]{1,100}'
    help: Letters, digits, dots, dashes and underscores. A topic is named PREFIX.ALIAS. Tenants that share a broker each need their own.
  - name: topics
    label: Other topic names
    optional: true
    pattern: '([\w.-]+\s*=\s*[\w.-]{1,245}([\s,;]+|$))+'
    help: ALIAS=TOPIC, separated by commas, such as permission.status=consents.
  - name: eddieId
    label: EDDIE id
    optional: true
    pattern: '[\w.-]{1,100}'
    help: Letters, digits, dots, dashes and underscores. Turns on the topics ep.ID.… and fw.ID.….
  - name: eddieFormat
    label: Format of EDDIE's documents
    type: select
    options: [json, xml]
    default: json
  - name: groupNames
    label: Consumer group names
    type: select
    options: [per tenant, plain]
    default: per tenant
    help: Plain names carry on from EDDIE's offsets. Choose them only if no other tenant reads the same topics.
