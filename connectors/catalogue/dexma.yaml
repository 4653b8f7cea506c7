id: dexma
name: DEXMA
category: readings
description: Forwards the pushed readings of each data source that has a MAC to DEXMA's insertion API.
timeout: 60s
maxReplyBytes: 65536
urls:
  api: https://is3.dexcell.com
fields:
  - name: token
    label: Default token
    type: secret
    optional: true
    pattern: '[!-~]+'
    help: For the data sources that have no token of their own.
  - name: maxConcurrencyPerRequest
    label: Calls at once for one request
    default: 4
    pattern: '[1-9]|[12]\d|3[0-2]'
    help: From 1 to 32. It keeps one large push from taking all the calls.
  - name: maxConcurrency
    label: Calls at once in all
    default: 8
    pattern: '[1-9]|[12]\d|3[0-2]'
    help: From 1 to 32, over all Busbar processes.
forwarding:
  maxValues: 4999
  parameters:
    - {id: 401, quantity: active_power, kind: interval, unit: W}
    - {id: 402, quantity: active_energy, kind: counter, unit: kWh}
    # Unconfirmed: one public client uses this id.
    - {id: 40202, quantity: active_energy, kind: interval, resolution: PT15M, unit: kWh}
    # The ids below are DEXMA's. Unconfirmed: that they are counters, and that reactive energy is the inductive one.
    - {id: 452, quantity: active_energy_export, kind: counter, unit: kWh}
    - {id: 404, quantity: reactive_energy, kind: counter, unit: kvarh}
    - {id: 454, quantity: reactive_energy_export, kind: counter, unit: kvarh}
    - {id: 410, quantity: apparent_energy, kind: counter, unit: kVAh}
    - {id: 419, quantity: gas_volume, kind: counter, unit: m3}
    - {id: 420, quantity: gas_energy, kind: counter, unit: kWh}
    - {id: 802, quantity: heat_energy, kind: counter, unit: kWh}
    - {id: 901, quantity: water_volume, kind: counter, unit: m3}
