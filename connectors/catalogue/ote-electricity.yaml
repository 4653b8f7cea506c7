id: ote-electricity
name: OTE electricity
category: market-data
description: The Czech day-ahead market, in quarter hours since October 2025 and in hours before.
terms: "Source: OTE, a.s. Its terms of use restrict reproduction without written consent."
shared: true
urls:
  api: https://www.ote-cr.cz/pw-data/services/PublicDataService
series:
  key: cz-electricity
  name: Czech electricity
  timeZone: Europe/Prague
  currency: EUR
  unit: MWh
  history: P2Y
  daysAhead: 1
  publishedAt: "13:05"
  endpoints:
    - name: fetch quarter hours
      method: POST
      since: "2025-10-01"
      headers:
        Content-Type: text/xml; charset=utf-8
        SOAPAction: '"http://www.ote-cr.cz/schema/service/public/GetDamPricePeriodE"'
      body: >-
        <s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:pub="http://www.ote-cr.cz/schema/service/public"><s:Body><pub:GetDamPricePeriodE>
        <pub:StartDate>{from}</pub:StartDate><pub:EndDate>{lastDay}</pub:EndDate><pub:PeriodResolution>PT15M</pub:PeriodResolution>
        </pub:GetDamPricePeriodE></s:Body></s:Envelope>
      decoder: ote-electricity
    - name: fetch hours
      method: POST
      until: "2025-09-30"
      headers:
        Content-Type: text/xml; charset=utf-8
        SOAPAction: '"http://www.ote-cr.cz/schema/service/public/GetDamPriceE"'
      body: >-
        <s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:pub="http://www.ote-cr.cz/schema/service/public"><s:Body><pub:GetDamPriceE>
        <pub:StartDate>{from}</pub:StartDate><pub:EndDate>{lastDay}</pub:EndDate><pub:InEur>true</pub:InEur>
        </pub:GetDamPriceE></s:Body></s:Envelope>
      decoder: ote-electricity
