id: dk-energinet
name: Energinet (Eloverblik)
category: grid
description: Danish electricity meters, through Eloverblik's customer API. Each customer hands over a token of their own, so you need no account.
urls:
  api: https://api.eloverblik.dk/customerapi/api
headers:
  api-version: "1.0"
  Accept: application/json
timeout: 90s
quotas: [{calls: 120, per: 1m}]
check:
  path: /isalive
errors: |
  select(. == false) | {message: "Eloverblik says that it is not alive", action: "retry"}
fields:
  - name: companyId
    label: Administrator ID
    default: Energinet
    help: What documents call Energinet. Its GLN is reported to be 5790001330583.
  - name: partyId
    label: Your ID in documents
    optional: true
