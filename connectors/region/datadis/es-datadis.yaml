id: es-datadis
name: Datadis
category: grid
description: The joint platform of Spain's electricity distributors. Customers accept each request in their own Datadis account.
urls:
  api: https://datadis.es/api-private/api
  login: https://datadis.es/nikola-auth/tokens/login
  # The web portal's own call, which Datadis does not document.
  request: https://datadis.es/api-private/request/send-request-authorization
  authorize: https://datadis.es/login
auth:
  type: login
  login:
    url: login
    method: POST
    headers:
      Content-Type: application/x-www-form-urlencoded
    body: username={username}&password={password}&origin=WEB
  token: select(test("^[A-Za-z0-9_=-]+([.][A-Za-z0-9_=-]+){2}$"))
  prefix: "Bearer "
  lifetime: 23h
headers:
  Accept: application/json
  Accept-Encoding: identity
  User-Agent: "{userAgent}"
timeout: 90s
check:
  path: /list-authorization
  query:
    ownerNif: "{username}"
fields:
  - name: username
    label: Your NIF
    help: The tax number with which you sign in at Datadis.
  - name: password
    label: Password
    type: secret
  - name: userAgent
    label: User agent
    default: Busbar
    help: Change it only if Datadis blocks this one.
  - name: companyId
    label: Administrator ID
    default: Datadis
  - name: partyId
    label: Your ID in documents
    optional: true
