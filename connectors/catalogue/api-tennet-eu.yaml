id: api-tennet-eu
name: TenneT
category: market-data
description: Dutch settlement prices, reconciliation prices and balance delta, fetched by invocations.
terms: "Source: TenneT. Its terms of use apply."
urls:
  api: https://api.tennet.eu/publications
auth:
  type: api-key
  header: apikey
fields:
  - name: apiKey
    label: API key
    help: Register at developer.tennet.eu. Each environment has its own key.
check:
  path: /v1/balance-delta-high-res/latest
  headers:
    Accept: application/json
resources:
  - name: settlement prices
    path: /v1/settlement-prices
    range: {from: date_from, to: date_to}
    dateFormat: dd-MM-yyyy HH:mm:ss
    dateZone: Europe/Amsterdam
    longestRange: P1M
    quotas: [{calls: 1, per: 1s}, {calls: 5, per: 1m}, {calls: 25, per: 24h}]
    decoder: tennet
  - name: reconciliation prices
    path: /v1/reconciliation-prices
    range: {from: date_from, to: date_to}
    dateFormat: dd-MM-yyyy HH:mm:ss
    dateZone: Europe/Amsterdam
    longestRange: P1Y
    quotas: [{calls: 1, per: 1s}, {calls: 60, per: 1m}, {calls: 300, per: 24h}]
    decoder: tennet
  - name: reconciliation prices per quarter hour
    path: /v1/reconciliation-prices/isp
    range: {from: date_from, to: date_to}
    dateFormat: dd-MM-yyyy HH:mm:ss
    dateZone: Europe/Amsterdam
    longestRange: P1M
    quotas: [{calls: 1, per: 1s}, {calls: 60, per: 1m}, {calls: 300, per: 24h}]
    decoder: tennet
  - name: balance delta
    path: /v1/balance-delta
    range: {from: date_from, to: date_to}
    dateFormat: dd-MM-yyyy HH:mm:ss
    dateZone: Europe/Amsterdam
    longestRange: P1D
    quotas: [{calls: 1, per: 1s}, {calls: 24, per: 1m}, {calls: 3000, per: 24h}]
    decoder: tennet
  - name: balance delta per 12 seconds
    path: /v1/balance-delta-high-res
    range: {from: date_from, to: date_to}
    dateFormat: dd-MM-yyyy HH:mm:ss
    dateZone: Europe/Amsterdam
    longestRange: PT4H
    quotas: [{calls: 8, per: 24h}]
    decoder: tennet
  - name: latest balance delta
    path: /v1/balance-delta-high-res/latest
    quotas: [{calls: 1, per: 1s}, {calls: 10, per: 1m}]
    decoder: tennet
