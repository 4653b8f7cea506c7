id: entsoe
name: ENTSO-E
category: market-data
description: Day-ahead electricity prices of any European bidding zone, from the Transparency Platform.
terms: "Source: ENTSO-E Transparency Platform. The prices belong to the power exchanges, and its terms of use apply."
urls:
  api: https://web-api.tp.entsoe.eu/api
auth:
  type: api-key
  header: SECURITY_TOKEN
fields:
  - name: zone
    label: Bidding zone
    type: select
    default: CZ
    table:
      AT: {eic: 10YAT-APG------L, timeZone: Europe/Vienna}
      BE: {eic: 10YBE----------2, timeZone: Europe/Brussels}
      BG: {eic: 10YCA-BULGARIA-R, timeZone: Europe/Sofia}
      CH: {eic: 10YCH-SWISSGRIDZ, timeZone: Europe/Zurich}
      CZ: {eic: 10YCZ-CEPS-----N, timeZone: Europe/Prague}
      DE-LU: {eic: 10Y1001A1001A82H, timeZone: Europe/Berlin}
      DK1: {eic: 10YDK-1--------W, timeZone: Europe/Copenhagen}
      DK2: {eic: 10YDK-2--------M, timeZone: Europe/Copenhagen}
      EE: {eic: 10Y1001A1001A39I, timeZone: Europe/Tallinn}
      ES: {eic: 10YES-REE------0, timeZone: Europe/Madrid}
      FI: {eic: 10YFI-1--------U, timeZone: Europe/Helsinki}
      FR: {eic: 10YFR-RTE------C, timeZone: Europe/Paris}
      GR: {eic: 10YGR-HTSO-----Y, timeZone: Europe/Athens}
      HR: {eic: 10YHR-HEP------M, timeZone: Europe/Zagreb}
      HU: {eic: 10YHU-MAVIR----U, timeZone: Europe/Budapest}
      IE: {eic: 10Y1001A1001A59C, timeZone: Europe/Dublin}
      IT-Calabria: {eic: 10Y1001C--00096J, timeZone: Europe/Rome}
      IT-Centre-North: {eic: 10Y1001A1001A70O, timeZone: Europe/Rome}
      IT-Centre-South: {eic: 10Y1001A1001A71M, timeZone: Europe/Rome}
      IT-North: {eic: 10Y1001A1001A73I, timeZone: Europe/Rome}
      IT-Sardinia: {eic: 10Y1001A1001A74G, timeZone: Europe/Rome}
      IT-Sicily: {eic: 10Y1001A1001A75E, timeZone: Europe/Rome}
      IT-South: {eic: 10Y1001A1001A788, timeZone: Europe/Rome}
      LT: {eic: 10YLT-1001A0008Q, timeZone: Europe/Vilnius}
      LV: {eic: 10YLV-1001A00074, timeZone: Europe/Riga}
      NL: {eic: 10YNL----------L, timeZone: Europe/Amsterdam}
      NO1: {eic: 10YNO-1--------2, timeZone: Europe/Oslo}
      NO2: {eic: 10YNO-2--------T, timeZone: Europe/Oslo}
      NO3: {eic: 10YNO-3--------J, timeZone: Europe/Oslo}
      NO4: {eic: 10YNO-4--------9, timeZone: Europe/Oslo}
      NO5: {eic: 10Y1001A1001A48H, timeZone: Europe/Oslo}
      PL: {eic: 10YPL-AREA-----S, timeZone: Europe/Warsaw}
      PT: {eic: 10YPT-REN------W, timeZone: Europe/Lisbon}
      RO: {eic: 10YRO-TEL------P, timeZone: Europe/Bucharest}
      RS: {eic: 10YCS-SERBIATSOV, timeZone: Europe/Belgrade}
      SE1: {eic: 10Y1001A1001A44P, timeZone: Europe/Stockholm}
      SE2: {eic: 10Y1001A1001A45N, timeZone: Europe/Stockholm}
      SE3: {eic: 10Y1001A1001A46L, timeZone: Europe/Stockholm}
      SE4: {eic: 10Y1001A1001A47J, timeZone: Europe/Stockholm}
      SI: {eic: 10YSI-ELES-----O, timeZone: Europe/Ljubljana}
      SK: {eic: 10YSK-SEPS-----K, timeZone: Europe/Bratislava}
  - name: apiKey
    label: Security token
    help: Register on the Transparency Platform and ask for API access.
series:
  key: entsoe-{zone}
  name: "{zone} electricity (ENTSO-E)"
  timeZone: "{zone.timeZone}"
  marketZone: Europe/Brussels
  market: "{zone.eic}"
  currency: EUR
  unit: MWh
  daysAhead: 1
  publishedAt: "13:05"
  endpoints:
    - query:
        documentType: A44
        contract_MarketAgreement.type: A01
        in_Domain: "{zone.eic}"
        out_Domain: "{zone.eic}"
        periodStart: "{from}"
        periodEnd: "{to}"
      dateFormat: yyyyMMddHHmm
      dateZone: UTC
      overshoots: true
      decoder: entsoe
