id: fr-enedis
name: Enedis Data Connect
category: grid
description: >-
  Linky meters in France, through the 2026 API. It takes a Data Connect contract
  and an approved application whose redirect URL is this connection's callback address.
urls:
  api: https://gw.ext.prod.api.enedis.fr
  authorize: https://mon-compte-particulier.enedis.fr/dataconnect/v2/oauth2/authorize
  token: https://gw.ext.prod.api.enedis.fr/oauth2/v3/token
auth:
  type: oauth2-client
headers:
  Accept: application/json
timeout: 60s
quotas: [{calls: 5, per: 1s}, {calls: 1000, per: 1h}]
fields:
  - name: companyId
    label: Administrator ID
    default: Enedis
  - name: revokedCodes
    label: Codes of an ended consent
    default: ADAM-DC-0007 ADAM-DC-0008
    help: The error codes with which Enedis says that a consent is gone, with spaces between.
