id: energy-charts
name: Energy-Charts
category: market-data
description: Day-ahead electricity prices from Fraunhofer ISE, for the zones that it offers under an open licence. It needs no key.
terms: "Source: Energy-Charts, with data from Bundesnetzagentur | SMARD.de. Its terms of use differ by zone."
urls:
  api: https://api.energy-charts.info
fields:
  - name: zone
    label: Bidding zone
    type: select
    default: DE-LU
    table:
      AT: {timeZone: Europe/Vienna}
      BE: {timeZone: Europe/Brussels}
      CH: {timeZone: Europe/Zurich}
      CZ: {timeZone: Europe/Prague}
      DE-LU: {timeZone: Europe/Berlin}
      DK1: {timeZone: Europe/Copenhagen}
      DK2: {timeZone: Europe/Copenhagen}
      FR: {timeZone: Europe/Paris}
      HU: {timeZone: Europe/Budapest}
      IT-North: {timeZone: Europe/Rome}
      NL: {timeZone: Europe/Amsterdam}
      NO2: {timeZone: Europe/Oslo}
      PL: {timeZone: Europe/Warsaw}
      SE4: {timeZone: Europe/Stockholm}
      SI: {timeZone: Europe/Ljubljana}
series:
  key: energy-charts-{zone}
  name: "{zone} electricity (Energy-Charts)"
  timeZone: "{zone.timeZone}"
  currency: EUR
  unit: MWh
  daysAhead: 1
  publishedAt: "13:30"
  pause: 10s
  endpoints:
    - path: /price
      query:
        bzn: "{zone}"
        start: "{from}"
        end: "{lastDay}"
      longestRange: P3M
      emptyStatus: [404]
      mapping: |
        if (.unit // "" | gsub(" "; "")) != "EUR/MWh" then error("its unit is \(.unit), not EUR/MWh")
        elif (.unix_seconds | length) != (.price | length) then error("it has unequal numbers of times and prices")
        else ({note: .license_info} | select(.note)), ([.unix_seconds, .price] | transpose[] | {start: .[0], price: .[1]})
        end
