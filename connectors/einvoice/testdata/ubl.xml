<?xml version="1.0" encoding="UTF-8"?>
<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
  xmlns:a="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
  xmlns:b="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <b:ID>U-17</b:ID>
  <b:IssueDate>2026-02-03</b:IssueDate>
  <b:DueDate>2026-02-17</b:DueDate>
  <b:InvoiceTypeCode>380</b:InvoiceTypeCode>
  <b:Note>Tariff D02</b:Note>
  <b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
  <a:InvoicePeriod><b:StartDate>2026-01-01</b:StartDate><b:EndDate>2026-01-31</b:EndDate></a:InvoicePeriod>
  <a:AdditionalDocumentReference>
    <b:ID>Detail</b:ID>
    <a:Attachment><b:EmbeddedDocumentBinaryObject mimeCode="text/plain" filename="detail.txt">aGVsbG8=</b:EmbeddedDocumentBinaryObject></a:Attachment>
  </a:AdditionalDocumentReference>
  <a:AccountingSupplierParty><a:Party>
    <a:PartyTaxScheme><b:CompanyID>12/345</b:CompanyID><a:TaxScheme><b:ID>FC</b:ID></a:TaxScheme></a:PartyTaxScheme>
    <a:PartyTaxScheme><b:CompanyID>DE000000001</b:CompanyID><a:TaxScheme><b:ID>VAT</b:ID></a:TaxScheme></a:PartyTaxScheme>
    <a:PartyLegalEntity><b:RegistrationName>Grünstrom &amp; Co</b:RegistrationName><b:CompanyID>HRB 1</b:CompanyID></a:PartyLegalEntity>
  </a:Party></a:AccountingSupplierParty>
  <a:TaxTotal><b:TaxAmount currencyID="EUR">21.00</b:TaxAmount></a:TaxTotal>
  <a:LegalMonetaryTotal>
    <b:TaxExclusiveAmount currencyID="EUR">100.00</b:TaxExclusiveAmount>
    <b:TaxInclusiveAmount currencyID="EUR">121.00</b:TaxInclusiveAmount>
    <b:PrepaidAmount currencyID="EUR">100.00</b:PrepaidAmount>
    <b:PayableAmount currencyID="EUR">21.00</b:PayableAmount>
  </a:LegalMonetaryTotal>
  <a:InvoiceLine>
    <b:InvoicedQuantity unitCode="KWH">400</b:InvoicedQuantity>
    <b:LineExtensionAmount currencyID="EUR">100.00</b:LineExtensionAmount>
    <a:InvoicePeriod><b:StartDate>2026-01-02</b:StartDate><b:EndDate>2026-01-30</b:EndDate></a:InvoicePeriod>
    <a:DocumentReference><b:ID>859182400000000012</b:ID><b:DocumentTypeCode>130</b:DocumentTypeCode></a:DocumentReference>
    <a:Item>
      <b:Name>Electricity</b:Name>
      <a:ClassifiedTaxCategory><b:Percent>21</b:Percent></a:ClassifiedTaxCategory>
      <a:AdditionalItemProperty><b:Name>Meter</b:Name><b:Value>M-4711</b:Value></a:AdditionalItemProperty>
    </a:Item>
    <a:Price><b:PriceAmount currencyID="EUR">25</b:PriceAmount><b:BaseQuantity>100</b:BaseQuantity></a:Price>
  </a:InvoiceLine>
</Invoice>
