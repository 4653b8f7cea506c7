id: cnb
name: Czech National Bank
category: open-data
description: The daily fixing of a currency in Czech koruna. Prices in that currency can then be read in CZK.
terms: "Source: Czech National Bank. Its terms of use apply."
shared: true
urls:
  api: https://api.cnb.cz/cnbapi
fields:
  - name: currency
    label: Currency
    type: select
    options: [EUR, CHF, DKK, GBP, HUF, NOK, PLN, RON, SEK, USD]
    default: EUR
series:
  key: cnb-{currency}
  name: "{currency} in Czech koruna"
  timeZone: Europe/Prague
  currency: CZK
  unit: "{currency}"
  history: P2Y
  publishedAt: "14:35"
  daysOff: true
  endpoints:
    - name: fetch rates
      path: /exrates/daily-currency-month
      query:
        currency: "{currency}"
        yearMonth: "{from}"
      dateFormat: yyyy-MM
      overshoots: true
      decoder: cnb
