<?xml version="1.0" encoding="UTF-8"?>
<r:CrossIndustryInvoice xmlns:r="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100"
  xmlns="urn:un:unece:uncefact:data:standard:ReusableAggregateBusinessInformationEntity:100"
  xmlns:u="urn:un:unece:uncefact:data:standard:UnqualifiedDataType:100">
  <r:ExchangedDocument>
    <ID>C-17</ID>
    <TypeCode>380</TypeCode>
    <IssueDateTime><u:DateTimeString format="102">20260203</u:DateTimeString></IssueDateTime>
    <IncludedNote><Content>Tariff D02</Content><SubjectCode>AAI</SubjectCode></IncludedNote>
  </r:ExchangedDocument>
  <r:SupplyChainTradeTransaction>
    <IncludedSupplyChainTradeLineItem>
      <SpecifiedTradeProduct>
        <Name>Electricity</Name>
        <ApplicableProductCharacteristic><Description>Meter</Description><Value>M-4711</Value></ApplicableProductCharacteristic>
      </SpecifiedTradeProduct>
      <SpecifiedLineTradeAgreement>
        <NetPriceProductTradePrice><ChargeAmount>25</ChargeAmount><BasisQuantity>100</BasisQuantity></NetPriceProductTradePrice>
      </SpecifiedLineTradeAgreement>
      <SpecifiedLineTradeDelivery><BilledQuantity unitCode="KWH">400</BilledQuantity></SpecifiedLineTradeDelivery>
      <SpecifiedLineTradeSettlement>
        <ApplicableTradeTax><RateApplicablePercent>21</RateApplicablePercent></ApplicableTradeTax>
        <BillingSpecifiedPeriod>
          <StartDateTime><u:DateTimeString format="102">20260102</u:DateTimeString></StartDateTime>
          <EndDateTime><u:DateTimeString format="102">20260130</u:DateTimeString></EndDateTime>
        </BillingSpecifiedPeriod>
        <SpecifiedTradeSettlementLineMonetarySummation><LineTotalAmount>100.00</LineTotalAmount></SpecifiedTradeSettlementLineMonetarySummation>
        <AdditionalReferencedDocument><IssuerAssignedID>859182400000000012</IssuerAssignedID><TypeCode>130</TypeCode></AdditionalReferencedDocument>
      </SpecifiedLineTradeSettlement>
    </IncludedSupplyChainTradeLineItem>
    <ApplicableHeaderTradeAgreement>
      <SellerTradeParty>
        <Name>Grünstrom &amp; Co</Name>
        <SpecifiedLegalOrganization><ID>HRB 1</ID></SpecifiedLegalOrganization>
        <SpecifiedTaxRegistration><ID schemeID="FC">12/345</ID></SpecifiedTaxRegistration>
        <SpecifiedTaxRegistration><ID schemeID="VA">DE000000001</ID></SpecifiedTaxRegistration>
      </SellerTradeParty>
      <AdditionalReferencedDocument>
        <IssuerAssignedID>Detail</IssuerAssignedID>
        <TypeCode>916</TypeCode>
        <AttachmentBinaryObject mimeCode="text/plain" filename="detail.txt">aGVsbG8=</AttachmentBinaryObject>
      </AdditionalReferencedDocument>
    </ApplicableHeaderTradeAgreement>
    <ApplicableHeaderTradeSettlement>
      <InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>
      <BillingSpecifiedPeriod>
        <StartDateTime><u:DateTimeString format="102">20260101</u:DateTimeString></StartDateTime>
        <EndDateTime><u:DateTimeString format="102">20260131</u:DateTimeString></EndDateTime>
      </BillingSpecifiedPeriod>
      <SpecifiedTradePaymentTerms><DueDateDateTime><u:DateTimeString format="102">20260217</u:DateTimeString></DueDateDateTime></SpecifiedTradePaymentTerms>
      <SpecifiedTradeSettlementHeaderMonetarySummation>
        <TaxBasisTotalAmount>100.00</TaxBasisTotalAmount>
        <TaxTotalAmount currencyID="CZK">525.00</TaxTotalAmount>
        <TaxTotalAmount currencyID="EUR">21.00</TaxTotalAmount>
        <GrandTotalAmount>121.00</GrandTotalAmount>
        <TotalPrepaidAmount>100.00</TotalPrepaidAmount>
        <DuePayableAmount>21.00</DuePayableAmount>
      </SpecifiedTradeSettlementHeaderMonetarySummation>
    </ApplicableHeaderTradeSettlement>
  </r:SupplyChainTradeTransaction>
</r:CrossIndustryInvoice>
