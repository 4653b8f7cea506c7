id: example-supplier
name: Example supplier
category: billing
urls:
  api: https://supplier.example/api
fields:
  - {name: account, label: Account number}
  - {name: key, label: API key, type: secret}
auth:
  type: login
  login:
    method: POST
    path: /graphql
    body: |
      {"query": "mutation Login($key: String!) { login(key: $key) { token } }", "variables": {"key": "{key}"}}
  token: .data.login.token
  header: X-Session
  prefix: "Session "
errors: |
  .errors[]? | {message, action: ({THROTTLED: "retry", SESSION_EXPIRED: "refresh"}[.extensions.code // ""] // "fail")}
invoices:
  list:
    method: POST
    path: /graphql
    body: |
      {"query": "query Bills($account: ID!, $since: Date, $after: String) { bills(account: $account, since: $since, after: $after) { edges { node { id reference type issuedAt from to supplyPoint kwh netPence grossPence pdf } } pageInfo { hasNextPage endCursor } } }",
       "variables": {"account": "{account}", "since": "{from}", "after": "{cursor}"}}
  paging:
    type: cursor
    next: .data.bills.pageInfo | select(.hasNextPage) | .endCursor
  records: .data.bills.edges[].node
  id: .id
  filter: .type != "ESTIMATE"
  cursor: {field: .issuedAt, overlap: P14D}
  mapping: |
    {
      supplier: {name: "Example Energy Ltd"}, number: .reference, creditNote: (.type == "CREDIT_NOTE"),
      issuedOn: .issuedAt, periodStart: .from, periodEnd: .to, deliveryPoints: [.supplyPoint],
      energy: .kwh, currency: "GBP", net: (.netPence / 100), gross: (.grossPence / 100)
    }
  files: '{url: .pdf, name: "\(.reference).pdf"}'
