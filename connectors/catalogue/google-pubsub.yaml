id: google-pubsub
name: Google Pub/Sub
category: destination
description: Publishes the events that you choose to topics in Google Cloud, in order for each key.
timeout: 60s
fields:
  - name: project
    label: Project ID
    pattern: '[a-z0-9][a-z0-9.:-]*'
    help: Such as my-project-123; not the project's name.
  - name: topic
    label: Topic
    pattern: '(projects/[^/]+/topics/)?([A-Za-z]|\{alias\})([\w.~+%-]|\{alias\})*'
    help: It must exist. Write {alias} in it, as in busbar-{alias}, for a topic for each topic alias.
  - name: serviceAccountKey
    label: Service account key
    type: service-account
    help: The content of the JSON key file of an account with the role Pub/Sub Publisher.
  - name: events
    label: Events
    optional: true
    help: Types such as permission.status or invoice.*, separated by commas. Empty means all.
  - name: filter
    label: Filter
    type: condition
    optional: true
    help: A jq condition on the event, such as .data.status == "ACCEPTED". If it is empty, every chosen event is sent.
  - name: endpoint
    label: Endpoint
    type: address
    default: pubsub.googleapis.com:443
    help: Google keeps the order within one region. If Busbar runs in several, name one, such as europe-west3-pubsub.googleapis.com:443.
  - name: authority
    label: Certificate authority
    type: certificates
    optional: true
    help: In PEM. Only if the endpoint's certificate comes from a private authority.
