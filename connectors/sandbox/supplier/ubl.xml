<?xml version="1.0" encoding="UTF-8"?>
<{{.Root}} xmlns="urn:oasis:names:specification:ubl:schema:xsd:{{.Root}}-2"
  xmlns:cac="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
  xmlns:cbc="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <cbc:ID>{{html .Number}}</cbc:ID>
  <cbc:IssueDate>{{.Issued}}</cbc:IssueDate>
  <cbc:{{.Root}}TypeCode>{{.Code}}</cbc:{{.Root}}TypeCode>
  <cbc:DocumentCurrencyCode>EUR</cbc:DocumentCurrencyCode>
  <cac:InvoicePeriod><cbc:StartDate>{{.Start}}</cbc:StartDate><cbc:EndDate>{{.End}}</cbc:EndDate></cac:InvoicePeriod>
  <cac:AdditionalDocumentReference>
    <cbc:ID>copy</cbc:ID>
    <cac:Attachment>
      <cbc:EmbeddedDocumentBinaryObject mimeCode="application/pdf" filename="{{html .Number}}.pdf">{{.PDF}}</cbc:EmbeddedDocumentBinaryObject>
    </cac:Attachment>
  </cac:AdditionalDocumentReference>
  <cac:AccountingSupplierParty>
    <cac:Party>
      <cac:PartyTaxScheme><cbc:CompanyID>DE123456789</cbc:CompanyID><cac:TaxScheme><cbc:ID>VAT</cbc:ID></cac:TaxScheme></cac:PartyTaxScheme>
      <cac:PartyLegalEntity><cbc:RegistrationName>Musterstrom GmbH</cbc:RegistrationName></cac:PartyLegalEntity>
    </cac:Party>
  </cac:AccountingSupplierParty>
  <cac:AccountingCustomerParty>
    <cac:Party><cac:PartyLegalEntity><cbc:RegistrationName>Demo Energy</cbc:RegistrationName></cac:PartyLegalEntity></cac:Party>
  </cac:AccountingCustomerParty>
  <cac:Delivery><cac:DeliveryLocation><cbc:ID>{{html .Point}}</cbc:ID></cac:DeliveryLocation></cac:Delivery>
  <cac:TaxTotal><cbc:TaxAmount currencyID="EUR">{{.VAT}}</cbc:TaxAmount></cac:TaxTotal>
  <cac:LegalMonetaryTotal>
    <cbc:LineExtensionAmount currencyID="EUR">{{.Net}}</cbc:LineExtensionAmount>
    <cbc:TaxExclusiveAmount currencyID="EUR">{{.Net}}</cbc:TaxExclusiveAmount>
    <cbc:TaxInclusiveAmount currencyID="EUR">{{.Gross}}</cbc:TaxInclusiveAmount>
    <cbc:PayableAmount currencyID="EUR">{{.Gross}}</cbc:PayableAmount>
  </cac:LegalMonetaryTotal>
  <cac:{{.Root}}Line>
    <cbc:ID>1</cbc:ID>
    <cbc:{{.Verb}}Quantity unitCode="KWH">{{.KWh}}</cbc:{{.Verb}}Quantity>
    <cbc:LineExtensionAmount currencyID="EUR">{{.Net}}</cbc:LineExtensionAmount>
    <cac:Item>
      <cbc:Name>{{.Text}}</cbc:Name>
      <cac:ClassifiedTaxCategory><cbc:ID>S</cbc:ID><cbc:Percent>{{.Rate}}</cbc:Percent><cac:TaxScheme><cbc:ID>VAT</cbc:ID></cac:TaxScheme></cac:ClassifiedTaxCategory>
    </cac:Item>
    <cac:Price><cbc:PriceAmount currencyID="EUR">{{.Price}}</cbc:PriceAmount></cac:Price>
  </cac:{{.Root}}Line>
</{{.Root}}>
