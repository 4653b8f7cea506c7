version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gosec, misspell, noctx, nolintlint, revive, unconvert, unparam]

  settings:
    errcheck:
      exclude-functions:
        - (io.ReadCloser).Close # nothing is lost when closing a reader fails
    gosec:
      excludes:
        - G104 # errcheck's job
        - G204 # the programs we run and
        - G304 # the files we open are named by the operator
    nolintlint:
      require-explanation: true
      require-specific: true

    # The direction of imports. Each rule denies the whole module and allows what lies below.
    depguard:
      rules:
        handlers:
          list-mode: lax
          files: ["${config-path}/handlers/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/handlers
            - github.com/busbar-energy/busbar/views
            - github.com/busbar-energy/busbar/static
            - github.com/busbar-energy/busbar/domain
            - github.com/busbar-energy/busbar/internal
          deny: &module
            - pkg: github.com/busbar-energy/busbar/
              desc: imports point downwards; see docs/architecture.md
        views:
          list-mode: lax
          files: ["${config-path}/views/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/views
            - github.com/busbar-energy/busbar/static
            - github.com/busbar-energy/busbar/domain
            - github.com/busbar-energy/busbar/internal/calendar
          deny: *module
        jobs:
          list-mode: lax
          files: ["${config-path}/jobs/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/jobs
            - github.com/busbar-energy/busbar/domain
            - github.com/busbar-energy/busbar/internal
          deny: *module
        connectors:
          list-mode: lax
          files: ["${config-path}/connectors/**", "!${config-path}/connectors/sandbox/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/connectors/invoker
            - github.com/busbar-energy/busbar/connectors/region/greenbutton/espi # a connector's own decoder
            - github.com/busbar-energy/busbar/connectors/market/internal # what the market decoders share
            - github.com/busbar-energy/busbar/domain
            - github.com/busbar-energy/busbar/internal
          deny: *module
        sandbox:
          list-mode: lax
          files: ["${config-path}/connectors/sandbox/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/connectors/sandbox
            - github.com/busbar-energy/busbar/internal
          deny: *module
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**", "!${config-path}/internal/testkit/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/internal
          deny: *module
        assets:
          list-mode: lax
          files: ["${config-path}/static/**", "${config-path}/migrations/**", "!$test"]
          deny: *module
        domain:
          list-mode: lax
          files: ["${config-path}/domain/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain
            - github.com/busbar-energy/busbar/internal
          deny:
            - pkg: github.com/busbar-energy/busbar/
              desc: the domain imports only itself and internal
            - pkg: github.com/labstack/echo
              desc: the domain knows nothing of HTTP routes
            - pkg: github.com/a-h/templ
              desc: the domain renders nothing
        # A domain package imports only those before it, and reacts to later ones through events.
        domain-tenant:
          list-mode: lax
          files: ["${config-path}/domain/tenant/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
          deny: &later
            - pkg: github.com/busbar-energy/busbar/domain/
              desc: it comes later in the order of domain packages; subscribe to its events
        domain-activity:
          list-mode: lax
          files: ["${config-path}/domain/activity/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
          deny: *later
        domain-event:
          list-mode: lax
          files: ["${config-path}/domain/event/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
          deny: *later
        domain-file:
          list-mode: lax
          files: ["${config-path}/domain/file/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
          deny: *later
        domain-connection:
          list-mode: lax
          files: ["${config-path}/domain/connection/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
          deny: *later
        domain-delivery:
          list-mode: lax
          files: ["${config-path}/domain/delivery/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/delivery
          deny: *later
        domain-invocation:
          list-mode: lax
          files: ["${config-path}/domain/invocation/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/invocation
          deny: *later
        domain-meter:
          list-mode: lax
          files: ["${config-path}/domain/meter/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/meter
          deny: *later
        domain-push:
          list-mode: lax
          files: ["${config-path}/domain/push/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/push
          deny: *later
        domain-readingfile:
          list-mode: lax
          files: ["${config-path}/domain/readingfile/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/readingfile
          deny: *later
        domain-price:
          list-mode: lax
          files: ["${config-path}/domain/price/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/price
          deny: *later
        domain-permission:
          list-mode: lax
          files: ["${config-path}/domain/permission/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/delivery
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/price
            - github.com/busbar-energy/busbar/domain/permission
          deny: *later
        domain-invoice:
          list-mode: lax
          files: ["${config-path}/domain/invoice/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/price
            - github.com/busbar-energy/busbar/domain/permission
            - github.com/busbar-energy/busbar/domain/invoice
          deny: *later
        domain-billing:
          list-mode: lax
          files: ["${config-path}/domain/billing/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/price
            - github.com/busbar-energy/busbar/domain/permission
            - github.com/busbar-energy/busbar/domain/invoice
            - github.com/busbar-energy/busbar/domain/billing
          deny: *later
        domain-cost:
          list-mode: lax
          files: ["${config-path}/domain/cost/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/file
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/price
            - github.com/busbar-energy/busbar/domain/permission
            - github.com/busbar-energy/busbar/domain/invoice
            - github.com/busbar-energy/busbar/domain/cost
          deny: *later
        domain-attention:
          list-mode: lax
          files: ["${config-path}/domain/attention/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/tenant
            - github.com/busbar-energy/busbar/domain/connection
            - github.com/busbar-energy/busbar/domain/delivery
            - github.com/busbar-energy/busbar/domain/permission
          deny: *later
        domain-cim:
          list-mode: lax
          files: ["${config-path}/domain/cim/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/event
            - github.com/busbar-energy/busbar/domain/meter
            - github.com/busbar-energy/busbar/domain/permission
          deny: *later
        domain-operations:
          list-mode: lax
          files: ["${config-path}/domain/operations/**", "!$test"]
          allow:
            - github.com/busbar-energy/busbar/domain/permission
          deny: *later
        testkit:
          list-mode: lax
          files: [$all, "!$test", "!${config-path}/internal/testkit/**"]
          deny:
            - pkg: github.com/busbar-energy/busbar/internal/testkit
              desc: only tests import the test kit

  exclusions:
    rules:
      - path: _test\.go$|^internal/testkit/
        linters: [gosec]
        text: "^G(101|404|70[0-9]):" # made-up credentials, seeded randomness, and input that the test itself made

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/busbar-energy/busbar]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
