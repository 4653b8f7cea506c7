id: us-green-button
name: Green Button utility
category: grid
description: >-
  A utility in the USA or Canada that offers Green Button Connect My Data.
  Each one registers third parties separately, so add one connection for each.
urls:
  api: "{resourceUrl}"
  authorize: "{authorizeUrl}"
  token: "{tokenUrl}"
auth:
  type: oauth2-code
timeout: 60s
check:
  name: check service
  path: /ReadServiceStatus
fields:
  - name: clientId
    label: Client ID
  - name: clientSecret
    label: Client secret
    type: secret
  - name: authorizeUrl
    label: Authorization URL
    type: url
    help: Where customers sign in and consent. It often ends in /oauth/authorize.
  - name: tokenUrl
    label: Token URL
    type: url
    help: It often ends in /oauth/token.
  - name: resourceUrl
    label: Resource URL
    type: url
    help: It often ends in /espi/1_1/resource.
  - name: timeZone
    label: Time zone
    type: timezone
    default: America/New_York
    help: The days that a customer consents to begin and end in this zone.
  - name: country
    label: Country
    type: select
    options: [US, CA]
    default: US
  - name: companyId
    label: Utility ID
    optional: true
    help: Names the utility in events. If empty, the connection's id is used.
  - name: scope
    label: Fixed scope
    optional: true
    help: Only for a utility that demands the exact scope that you registered.
