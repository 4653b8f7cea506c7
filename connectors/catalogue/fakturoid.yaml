id: fakturoid
name: Fakturoid
category: billing
description: Invoices of a supplier or landlord who bills from Fakturoid. The delivery point is looked for in each invoice's note, order number, tags and lines.
urls:
  api: https://app.fakturoid.cz/api/v3
  token: https://app.fakturoid.cz/api/v3/oauth/token
auth:
  type: oauth2-client
headers:
  User-Agent: Busbar ({contact})
fields:
  - name: account
    label: Account
    help: Its name in Fakturoid's addresses (the slug).
  - name: contact
    label: Contact e-mail
    help: Fakturoid wants one with every call.
  - name: subject
    label: Customer ID
    optional: true
    help: Fetches only the invoices to this contact (subject_id). Without it, all that the account has issued.
invoices:
  list:
    path: /accounts/{account}/invoices.json
    query:
      page: "{page}"
      updated_since: "{from}"
      subject_id: "{subject}"
    dateFormat: rfc3339
  paging:
    type: page
    size: 40
  records: .[]
  id: .id
  filter: .status != "cancelled"
  cursor:
    field: .updated_at
    overlap: P2D
  # An original has a correction_id too, so only the type marks a credit note.
  mapping: |
    def cents: tonumber * 100 | round;
    {
      supplier: {name: .your_name, vatId: .your_vat_no, registrationId: .your_registration_no},
      number,
      kind: ({proforma: "proForma", partial_proforma: "proForma", tax_document: "advance"}[.document_type // ""] // "invoice"),
      creditNote: (.document_type == "correction"),
      issuedOn: .issued_on,
      dueOn: .due_on,
      currency,
      net: .subtotal,
      gross: .total,
      advances: (if .remaining_amount then ((.total | cents) - (.remaining_amount | cents)) / 100 else null end),
      payable: .remaining_amount,
      text: ([.note, .custom_id, .order_number, .tags[]? | values] | join("\n")),
      lines: [.lines[]? | {text: .name, quantity, unit: .unit_name, unitPrice: .unit_price, net: .total_price_without_vat, vatRate: .vat_rate}]
    }
  files: |
    {url: .pdf_url, name: ("\(.number).pdf" | gsub("/"; "-"))}, (.attachments[]? | {url: .download_url, name: .filename})
