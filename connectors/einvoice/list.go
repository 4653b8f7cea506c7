package einvoice

import "github.com/busbar-energy/busbar/domain/invoice"

func list([]byte) []invoice.Found { return failed(errUnknown) }
