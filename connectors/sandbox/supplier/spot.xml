<?xml version="1.0" encoding="UTF-8"?>
<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
  xmlns:cac="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
  xmlns:cbc="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <cbc:ID>{{.Bill.Number}}</cbc:ID>
  <cbc:IssueDate>{{.Bill.Issued.Format "2006-01-02"}}</cbc:IssueDate>
  <cbc:InvoiceTypeCode>380</cbc:InvoiceTypeCode>
  <cbc:DocumentCurrencyCode>EUR</cbc:DocumentCurrencyCode>
  <cac:InvoicePeriod>
    <cbc:StartDate>{{.Bill.First.Format "2006-01-02"}}</cbc:StartDate>
    <cbc:EndDate>{{.Bill.Last.Format "2006-01-02"}}</cbc:EndDate>
  </cac:InvoicePeriod>
  <cac:AccountingSupplierParty>
    <cac:Party><cac:PartyLegalEntity><cbc:RegistrationName>{{.Name}}</cbc:RegistrationName></cac:PartyLegalEntity></cac:Party>
  </cac:AccountingSupplierParty>
  <cac:AccountingCustomerParty>
    <cac:Party><cac:PartyLegalEntity><cbc:RegistrationName>Demo Energy</cbc:RegistrationName></cac:PartyLegalEntity></cac:Party>
  </cac:AccountingCustomerParty>
  <cac:Delivery><cac:DeliveryLocation><cbc:ID>{{.Point}}</cbc:ID></cac:DeliveryLocation></cac:Delivery>
  <cac:TaxTotal><cbc:TaxAmount currencyID="EUR">{{.VAT}}</cbc:TaxAmount></cac:TaxTotal>
  <cac:LegalMonetaryTotal>
    <cbc:LineExtensionAmount currencyID="EUR">{{.Net}}</cbc:LineExtensionAmount>
    <cbc:TaxExclusiveAmount currencyID="EUR">{{.Net}}</cbc:TaxExclusiveAmount>
    <cbc:TaxInclusiveAmount currencyID="EUR">{{.Gross}}</cbc:TaxInclusiveAmount>
    <cbc:PayableAmount currencyID="EUR">{{.Gross}}</cbc:PayableAmount>
  </cac:LegalMonetaryTotal>
  {{- range $i, $line := .Lines}}
  <cac:InvoiceLine>
    <cbc:ID>{{$i}}</cbc:ID>
    <cbc:InvoicedQuantity unitCode="{{.Unit}}">{{.Quantity}}</cbc:InvoicedQuantity>
    <cbc:LineExtensionAmount currencyID="EUR">{{.Net}}</cbc:LineExtensionAmount>
    <cac:Item>
      <cbc:Name>{{.Text}}</cbc:Name>
      <cac:ClassifiedTaxCategory><cbc:ID>S</cbc:ID><cbc:Percent>{{$.Rate}}</cbc:Percent><cac:TaxScheme><cbc:ID>VAT</cbc:ID></cac:TaxScheme></cac:ClassifiedTaxCategory>
    </cac:Item>
  </cac:InvoiceLine>
  {{- end}}
</Invoice>
