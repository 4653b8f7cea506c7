id: webhook
name: Webhook
category: destination
description: On the events that you choose, if your filter holds, Busbar calls your address with a signed request.
timeout: 30s
maxReplyBytes: 65536
fields:
  - name: url
    label: URL
    type: url
    help: Gets a POST for each event, and answers with a 2xx status.
  - name: events
    label: Events
    optional: true
    help: Types such as permission.status or invoice.*, separated by commas. Empty means all.
  - name: filter
    label: Filter
    type: condition
    optional: true
    help: A jq condition on the event, such as .data.status == "ACCEPTED". If it is empty, every chosen event is sent.
  - name: secret
    label: Signing secret
    type: signing-secret
    help: Busbar makes one unless you bring your own, which is whsec_ and 24 to 64 bytes in Base64.
