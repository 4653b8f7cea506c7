id: e-invoice-list
name: List of e-invoices
category: billing
description: Any supplier that lists e-invoice files (ISDOC, UBL, CII, or PDFs that embed one) as JSON, each with an id, a url, a name and modifiedAt.
urls:
  api: "{listUrl}"
auth:
  type: bearer
fields:
  - name: listUrl
    label: Address of the list
    type: url
invoices:
  list:
    query:
      since: "{from}"
  paging:
    type: link
  records: if type == "array" then .[] else .items[] end
  id: .id // .name
  cursor:
    field: .modifiedAt
  files: "{url, name}"
