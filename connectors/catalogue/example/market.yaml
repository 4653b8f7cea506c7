id: example-market
name: Example market
category: market-data
terms: Made up, for the sandbox.
urls:
  api: https://market.example/api
auth:
  type: api-key
  header: X-API-Key
series:
  key: example-market
  name: Example market
  timeZone: Europe/Vienna
  currency: EUR
  unit: MWh
  history: P1M
  daysAhead: 1
  publishedAt: "13:05"
  endpoints:
    - path: /marketdata
      query:
        start: "{from}"
        end: "{to}"
      dateFormat: unix-ms
      mapping: |
        .data[] | {start: .start_timestamp, end: .end_timestamp, price: .marketprice}
