id: imap-mailbox
name: Invoice mailbox (IMAP)
category: billing
description: Reads the invoices in a mail folder every ten minutes. It changes nothing in the mailbox.
auth:
  type: basic
timeout: 90s
fields:
  - name: server
    label: Server
    type: address
    help: Such as imap.example.com:993.
  - name: security
    label: Security
    type: select
    options: [TLS, STARTTLS, none]
    default: TLS
    help: TLS is usual on port 993, and STARTTLS on 143. Only an address that the operator allows can do without.
  - name: folder
    label: Folder
    default: INBOX
  - name: authority
    label: Certificate authority
    type: certificates
    optional: true
    help: In PEM. Only if the server's certificate comes from a private authority.
