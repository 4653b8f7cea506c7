id: ote-gas
name: OTE gas
category: market-data
description: The mean price of the Czech intraday gas market, one for each gas day from 06:00.
terms: "Source: OTE, a.s. Its terms of use restrict reproduction without written consent."
shared: true
urls:
  api: https://www.ote-cr.cz/pw-data/services/PublicDataService
series:
  key: cz-gas
  name: Czech gas
  timeZone: Europe/Prague
  currency: EUR
  unit: MWh
  history: P2Y
  daysAhead: 1
  publishedAt: "09:00"
  dayStart: "06:00"
  moving: true
  endpoints:
    - name: fetch gas days
      method: POST
      headers:
        Content-Type: text/xml; charset=utf-8
        SOAPAction: '"http://www.ote-cr.cz/schema/service/public/GetImPriceG"'
      body: >-
        <s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:pub="http://www.ote-cr.cz/schema/service/public"><s:Body><pub:GetImPriceG>
        <pub:StartDate>{from}</pub:StartDate><pub:EndDate>{lastDay}</pub:EndDate>
        </pub:GetImPriceG></s:Body></s:Envelope>
      decoder: ote-gas
