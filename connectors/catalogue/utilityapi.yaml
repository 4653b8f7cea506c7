id: utilityapi
name: UtilityAPI
category: billing
description: Bills of American utilities, with their PDFs, for the meters that customers have shared with you at UtilityAPI.
urls:
  api: https://utilityapi.com/api/v2
auth:
  type: bearer
fields:
  - name: meters
    label: Meter UIDs
    help: As UtilityAPI numbers them, separated by commas.
  - name: token
    label: API token
invoices:
  list:
    path: /bills
    query:
      meters: "{meters}"
      start: "{from}"
      order: earliest_first
  paging:
    type: link
    next: .next
    pause: 60s
  records: .bills[]
  id: .uid
  # The list has no filter on the time of a change, and bills come late.
  cursor:
    field: .base.bill_start_date
    overlap: P6M
  # A bill has no number, currency or tax total.
  mapping: |
    {
      supplier: {name: .utility},
      number: .uid,
      issuedOn: (.base.bill_statement_date // .base.bill_end_date),
      periodStart: .base.bill_start_date,
      periodEnd: .base.bill_end_date,
      currency: "USD",
      gross: .base.bill_total_cost,
      energy: .base.bill_total_kwh,
      deliveryPoints: [.base.service_identifier],
      lines: [.line_items[]? | {text: .name, quantity: .volume, unit, unitPrice: .rate, net: .cost, periodStart: .start, periodEnd: .end}]
    }
  files: |
    .uid as $uid | .sources[]? | select(.type == "pdf") | {url: .raw_url, name: "\($uid).pdf"}
