id: foo-bar
name: Foo-Bar administrator
category: grid
description: A made-up permission administrator that only the sandbox plays. It is told of each request, and of each ending.
urls:
  api: https://foo-bar.example/api
  authorize: https://foo-bar.example/authorize
auth:
  type: api-key
  header: X-API-Key
check:
  path: /health
fields:
  - name: companyId
    label: Administrator ID
    default: foo-bar
  - name: partyId
    label: Your ID there
    optional: true
